from typing import Any

from django import template
from django.db.models import Count

from portal.models import Access, Promotion, User, Version
from portal.queries import copies
from portal.queries.lookup import releasing_role
from portal.queries.stores import StoreWarning, store_views

register = template.Library()

GROUPS_SHOWN = 8


@register.simple_tag
def store_warnings(user: User) -> list[StoreWarning]:
    return [warning for view in store_views(user) for warning in view.warnings]


@register.simple_tag
def copy_choices(version: Version) -> dict[str, Any]:
    """What a version's page can offer."""
    is_source = not (version.deleted_at or version.access == Access.MAINTENANCE)
    is_unrewritten = copies.is_unrewritten(version)
    is_source = is_source and not is_unrewritten and version.vdisk.lineage_id is not None
    return {
        "is_unrewritten": is_unrewritten,
        "targets": list(copies.copy_targets(version)) if is_source else [],
        "can_branch": is_source and version.access == Access.PRODUCTION,
    }


@register.simple_tag
def copy_facts(promotion: Promotion) -> dict[str, Any]:
    copy = promotion.copy
    effects = []
    for name in copies.EFFECTS:
        rows = copies.differences(copy, name)
        groups = list(rows.values("change_class", "group", "rule").annotate(count=Count("pk")))
        # Identity first: it is what a copy brings and no other promotion does.
        groups.sort(key=lambda it: (it["change_class"] != "identity", -it["count"], it["group"]))
        effects.append(
            {
                "name": name,
                "count": sum(group["count"] for group in groups),
                "groups": groups[:GROUPS_SHOWN],
                "more": len(groups[GROUPS_SHOWN:]),
            }
        )
    carried = copies.carried_ids(promotion)
    to_carry = copies.carriable(copy).filter(op__in=copies.EFFECTS["lost"]).exclude(pk__in=carried)
    return {
        "copy": copy,
        "effects": effects,
        "carried": len(carried),
        "to_carry": to_carry.count(),
        "pilots": copies.pilots(promotion.vdisk),
        "role": releasing_role(promotion.vdisk),
    }
