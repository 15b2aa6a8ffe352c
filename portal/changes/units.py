"""Changes that only work together: an install, a service and its binary, a task and its keys."""

from collections import defaultdict
from collections.abc import Sequence

from portal.changes import inventory
from portal.changes.groups import Grouped
from portal.changes.model import VOLUME, Change, Kind, Op
from portal.changes.reader import Reader
from portal.hives import fold


def units_of(
    changes: Sequence[Change], grouped: Grouped, before: Reader, after: Reader
) -> list[str]:
    """The name of each change's unit, or nothing for a change that stands alone."""
    old, new = (
        {(program.name, program.version) for program in inventory.programs(side)}
        for side in (before, after)
    )
    installed = {name for name, _ in old ^ new}
    binaries = {
        file: anchor
        for anchor in grouped.titles
        if anchor.startswith("SERVICE ")
        for side in (before, after)
        for file in inventory.service_files(side, anchor.removeprefix("SERVICE "))
    }
    anchors = [
        binaries.get(fold(change.address.path), anchor) if change.address.area == VOLUME else anchor
        for change, anchor in zip(changes, grouped.anchors, strict=True)
    ]
    members = defaultdict(list)
    for change, anchor in zip(changes, anchors, strict=True):
        if anchor in grouped.titles:
            members[anchor].append(change)
    titles = {it: grouped.titles[it] for it in members if _belong_together(members[it])}
    return [
        group if group in installed else titles.get(anchor, "")
        for group, anchor in zip(grouped.groups, anchors, strict=True)
    ]


def _belong_together(changes: list[Change]) -> bool:
    """Two settings of a service that stays can be picked apart."""
    return len({change.address.area for change in changes}) > 1 or any(
        change.kind is Kind.KEY and change.op in (Op.ADDED, Op.REMOVED) for change in changes
    )
