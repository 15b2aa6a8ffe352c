from typing import Any

from django import template

from portal.models import Access, Policy, VDisk, Version
from portal.queries import releases
from portal.queries.gates.release import release_gates
from portal.queries.lookup import releasing_role
from portal.queries.version_risks import release_warnings

register = template.Library()


@register.inclusion_tag("portal/parts/release_panel.html", takes_context=True)
def release_panel(context: template.Context, version: Version) -> dict[str, Any]:
    request, vdisk = context["request"], version.vdisk
    is_open = version.access != Access.PRODUCTION and not (version.deleted_at or version.promotion)
    return {
        "request": request,
        "version": version,
        "is_open": is_open,
        "releasing_role": releasing_role(vdisk),
        "gates": release_gates(version, Access.PRODUCTION, request.user, {}) if is_open else [],
        "warnings": release_warnings(version) if is_open else [],
        "override": vdisk.override(),
        "under_way": releases.releases_under_way(version),
        "by_hand": releases.changes_by_hand(version),
        "leftovers": releases.leftovers_by_hand(version),
        "flags": version.flags.select_related("released_by", "reviewed_by"),
        "way_back": releases.way_back(vdisk),
        "back_to": releases.can_roll_back(version) and releases.version_to_go_back_to(version),
    }


@register.inclusion_tag("portal/parts/rollback.html")
def rollback_notice(vdisk: VDisk) -> dict[str, Any]:
    return {"vdisk": vdisk, "rollback": releases.standing_rollback(vdisk)}


@register.simple_tag
def policy() -> Policy:
    return Policy.current()


register.simple_tag(releases.version_to_go_back_to)
