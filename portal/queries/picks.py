"""Which changes a pick means, and what it would tear apart."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from portal.changes import drafting, paths
from portal.changes.model import Class
from portal.errors import Invalid
from portal.hives import fold
from portal.models import Comparison
from portal.plans.ledger import some
from portal.queries.rules import addresses_of

PICKABLE = (Class.CARRY, Class.NOISE)
MOST_WARNINGS = 20


@dataclass(frozen=True)
class Selection:
    """Groups and subtrees stand for their changes of class carry."""

    changes: Collection[int] = ()
    groups: Sequence[str] = ()
    subtrees: Sequence[str] = ()


def picked_by(comparison: Comparison, take: Selection | None, leave: Selection) -> list[int]:
    """Without `take`, every change of class carry is taken."""
    classes = dict(comparison.changes.values_list("pk", "change_class"))
    if take is None:
        picked = {id for id, change_class in classes.items() if change_class == Class.CARRY}
    else:
        picked = _selected(comparison, take, classes)
    picked -= _selected(comparison, leave, classes)
    for id in picked:
        if classes[id] not in PICKABLE:
            raise Invalid(
                f"The change {id} is of class {classes[id]}, which is never carried. Leave it out."
            )
    return sorted(picked)


def _selected(comparison: Comparison, selection: Selection, known: Collection[int]) -> set[int]:
    ids = set(selection.changes)
    if strangers := ids.difference(known):
        raise Invalid(
            f"The change {min(strangers)} is not part of this comparison. Pick from its list."
        )
    carried = comparison.changes.filter(change_class=Class.CARRY)
    members = defaultdict(list)
    for id, group in carried.values_list("pk", "group") if selection.groups else ():
        members[fold(group)].append(id)
    for group in selection.groups:
        if fold(group) not in members:
            raise Invalid(f"No change to carry is in the group “{group}”. Check its name.")
        ids.update(members[fold(group)])

    tops = {paths.ROOT + fold(drafting.plain_path(top)): top for top in selection.subtrees}
    idle = dict(tops)
    for id, address in addresses_of(carried) if tops else ():
        path = paths.ROOT + fold(paths.full(address))
        for top in tops.keys() & {path, *paths.ancestors(path)}:
            ids.add(id)
            idle.pop(top, None)
    for top in idle.values():
        raise Invalid(f"No change to carry lies under “{top}”. Check its path.")
    return ids


def split_units(comparison: Comparison, picked: Collection[int]) -> list[str]:
    """A warning for each unit of which the pick takes some changes and leaves others."""
    picked, begun, left = set(picked), set(), defaultdict(list)
    rows = comparison.changes.filter(change_class=Class.CARRY).exclude(unit="").order_by("pk")
    for id, unit, path, name in rows.values_list("pk", "unit", "path", "name"):
        if id in picked:
            begun.add(unit)
        else:
            left[unit].append(f"{path}:{name}" if name else path)
    split = sorted(begun & left.keys())
    warnings = [
        f"Only part of {unit} is picked, so it may not work. Left out: {some(left[unit])}."
        for unit in split[:MOST_WARNINGS]
    ]
    if rest := split[MOST_WARNINGS:]:
        warnings.append(f"Only part is picked of {some(rest)}, too.")
    return warnings
