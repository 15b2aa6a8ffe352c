from collections import Counter
from typing import Any

from django import template
from django.db.models import Count, QuerySet

from portal.changes.model import Class
from portal.models import Access, ChangeRow, Promotion, User, Version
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
    effects = [_summary(name, copies.differences(copy, name)) for name in copies.EFFECTS]
    carried = copies.carried_ids(promotion)
    to_carry = copies.carried_by_default(copy).exclude(pk__in=carried)
    return {
        "copy": copy,
        "effects": effects,
        "carried": len(carried),
        "to_carry": to_carry.count(),
        "pilots": copies.pilots(promotion.vdisk),
        "role": releasing_role(promotion.vdisk),
    }


def _summary(name: str, rows: QuerySet[ChangeRow]) -> dict[str, Any]:
    """Identity comes whole and first: a copy brings it, and no other promotion does."""
    identity: Counter[str] = Counter()
    others: Counter[tuple[str, str]] = Counter()
    totals = rows.values_list("change_class", "rule", "group").annotate(Count("pk"))
    for change_class, rule, group, count in totals:
        if change_class == Class.IDENTITY:
            identity[rule] += count
        else:
            others[change_class, rule or group] += count
    groups = (
        [(Class.IDENTITY.value, ", ".join(sorted(identity)), identity.total())] if identity else []
    )
    groups += [(*key, count) for key, count in others.most_common(GROUPS_SHOWN)]
    return {
        "name": name,
        "count": identity.total() + others.total(),
        "groups": groups,
        "more": max(0, len(others) - GROUPS_SHOWN),
    }
