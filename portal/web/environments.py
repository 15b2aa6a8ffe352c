from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import comparisons, environments
from portal.errors import Invalid, Refused
from portal.models import Comparison, Environment, Lineage, Value
from portal.queries.changes import comparing_job
from portal.queries.lookup import find, visible
from portal.queries.suggestions import environments_of, suggest_values
from portal.web.base import (
    Request,
    action,
    admin,
    form_page,
    number,
    optional_number,
    page,
    show,
    url_of,
)


class ValuesField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            widget=forms.Textarea({"rows": 8, "placeholder": "sql = sql-test1.corp.example"}),
            help_text="One to a line, as name = text. Use the same names in every environment.",
        )

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{name} = {text}" for name, text in value.items())
        return value

    def clean(self, value: Any) -> Any:
        values = {}
        for at, line in enumerate(super().clean(value).splitlines(), start=1):
            name, equals, text = (part.strip() for part in line.partition("="))
            if name and not equals:
                raise forms.ValidationError(f"Line {at} has no =. Write it as name = text.")
            if name in values:
                raise forms.ValidationError(f"Line {at} names {name} again. Give it once.")
            if equals:
                values[name] = text
        return values


class ValuesForm(forms.Form):
    values = ValuesField()


class EnvironmentForm(ValuesForm):
    name = forms.CharField(help_text="Add them in the order that changes travel: test, then prod.")
    is_protected = forms.BooleanField(
        label="Protected", required=False, help_text="Only approvers release here. prod always is."
    )
    field_order = ["name", "is_protected", "values"]


@page
def new_environment(request: Request) -> HttpResponse:
    user = admin(request)

    def save(fields: dict[str, Any]) -> str:
        environments.create_environment(user, **fields)
        return reverse("settings")

    return form_page(request, EnvironmentForm(request.POST or None), "Add an environment", save)


@page
def values(request: Request, id: int) -> HttpResponse:
    user, lineage_id = admin(request), optional_number(request.GET.get("lineage"))
    environment = find(user, Environment, id)
    lineage = None if lineage_id is None else find(user, Lineage, lineage_id)
    stored = environment.values.filter(lineage=lineage).order_by("name")

    def save(fields: dict[str, Any]) -> str:
        environments.set_values(user, environment, lineage, fields["values"])
        return url_of("lineage", lineage.pk) if lineage else reverse("settings")

    initial = {"values": dict(stored.values_list("name", "text"))}
    title = f"Values of {environment}" + (f" that {lineage} overrides" if lineage else "")
    return form_page(request, ValuesForm(request.POST or None, initial=initial), title, save)


@page
def value_sources(request: Request) -> HttpResponse:
    return show(request, "import_values", lineages=visible(admin(request), Lineage).order_by("pk"))


@action
def import_values(request: Request) -> str:
    if "file" not in request.FILES:
        raise Invalid("No file was sent. Choose one.")
    changed = environments.import_values(request.user, request.FILES.getlist("file")[0])
    messages.success(request, f"Imported. {changed:,} values changed.")
    return reverse("settings")


@action
def find_values(request: Request) -> str:
    """Compares what the lineage's first and last environments have released."""
    lineage = find(request.user, Lineage, number(request.POST.get("lineage")))
    vdisks = lineage.vdisks.filter(is_retired=False, deleted_at=None).order_by("environment")
    tops = [top for vdisk in vdisks if (top := vdisk.top_released())]
    if len(tops) < 2:
        raise Refused(f"{lineage} has no released version in two environments. Choose another.")
    comparison, _ = comparisons.request_comparison(request.user, tops[0], tops[-1])
    return url_of("suggested_values", comparison.pk)


@page
def suggested_values(request: Request, id: int) -> HttpResponse:
    comparison = find(request.user, Comparison, id)
    return show(
        request,
        "suggested_values",
        comparison=comparison,
        job=comparing_job(comparison),
        environments=environments_of(comparison),
        lineage=comparison.after.version.vdisk.lineage,
        suggestions=suggest_values(comparison) if comparison.is_ready else [],
    )


@action
def accept_values(request: Request, id: int) -> str:
    user, form = request.user, request.POST
    lineage_id, rows = optional_number(form.get("lineage")), form.getlist("row")
    lineage = None if lineage_id is None else find(user, Lineage, lineage_id)
    names = {form.get(f"name-{row}", "").strip().lower(): row for row in rows}
    if not rows or len(names) < len(rows):
        raise Invalid("Tick the values to add, and give each a name of its own.")
    both = environments_of(find(user, Comparison, id)) or ()
    in_scope = Q(lineage=None) | Q(lineage=lineage)
    if taken := Value.objects.filter(in_scope, environment__in=both, name__in=names).first():
        raise Invalid(f"There is a value named {taken} already. Give this one another name.")
    changed = environments.add_values(
        user,
        {
            (it, lineage): {name: form.get(f"text-{row}-{it}", "") for name, row in names.items()}
            for it in both
        },
    )
    messages.success(request, f"Saved {changed:,} values.")
    return url_of("suggested_values", id)


urlpatterns = [
    path("settings/values", value_sources, name="value_sources"),
    path("settings/values/import", import_values, name="import_values"),
    path("settings/values/find", find_values, name="find_values"),
    path("comparisons/<int:id>/suggested-values", suggested_values, name="suggested_values"),
    path("comparisons/<int:id>/suggested-values/add", accept_values, name="accept_values"),
    path("settings/environments/new", new_environment, name="new_environment"),
    path("settings/environments/<int:id>", values, name="values"),
]
