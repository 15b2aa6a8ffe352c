from datetime import datetime

from django import template
from django.forms import BoundField, CheckboxInput, Select
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.timezone import localtime

from portal.models import User
from portal.models.text import spell_time
from portal.web import id_ranges

register = template.Library()

COLOURS = {
    "green": "production passed succeeded released up current added carry written has",
    "blue": "test running planning applying approved verified",
    "yellow": "maintenance planned queued overridden warning changed manual stale interrupted",
    "red": "failed error down missing unreachable removed unreadable rolled_back lost",
    "purple": "identity rewritten",
    "orange": "lacks uncovered needs_reboot incomplete stopped",
    "teal": "covered applied",
}
COLOUR_OF = {word: colour for colour, words in COLOURS.items() for word in words.split()}


@register.filter
def badge(word: str) -> str:
    colour = COLOUR_OF.get(word, "secondary")
    return format_html('<span class="badge bg-{}-lt">{}</span>', colour, word.replace("_", " "))


@register.filter
def when(moment: datetime | None, part: str = "") -> str:
    """portal.js puts it in the reader's own time zone."""
    if not moment:
        return "never"
    text = date_format(localtime(moment), "H:i:s") if part == "time" else spell_time(moment)
    return format_html(
        '<time datetime="{}" data-part="{}">{}</time>', moment.isoformat(), part, text
    )


register.filter("id_ranges", id_ranges.spell)


@register.filter
def has_role(user: User, role: str) -> bool:
    return user.has_role(role)


@register.filter
def get(mapping: dict[str, object], key: str) -> object:
    return mapping.get(key)


@register.filter
def styled(field: BoundField) -> str:
    widget = field.field.widget
    if isinstance(widget, CheckboxInput):
        style = "form-check-input"
    else:
        style = "form-select" if isinstance(widget, Select) else "form-control"
    return field.as_widget(attrs={"class": f"{style} is-invalid" if field.errors else style})
