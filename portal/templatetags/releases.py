from typing import Any

from django import template

from portal.models import Access, Version
from portal.queries.gates.release import release_gates
from portal.queries.lookup import releasing_role

register = template.Library()


@register.inclusion_tag("portal/parts/release_panel.html", takes_context=True)
def release_panel(context: template.Context, version: Version) -> dict[str, Any]:
    request, vdisk = context["request"], version.vdisk
    is_open = version.access != Access.PRODUCTION and not (version.deleted_at or version.promotion)
    return {
        "request": request,
        "version": version,
        "is_open": is_open,
        "is_booting": version == (vdisk.override() or vdisk.top_released()),
        "releasing_role": releasing_role(vdisk),
        "gates": release_gates(version, Access.PRODUCTION, request.user, {}) if is_open else [],
    }
