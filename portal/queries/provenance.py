"""The versions that lie between the two sides of a comparison."""

from itertools import pairwise
from typing import NamedTuple

from portal.models import Snapshot, Version


class Step(NamedTuple):
    before: Snapshot
    after: Snapshot
    version_id: int | None  # None if it spans a version that was never captured


def steps_between(before: Snapshot, after: Snapshot) -> list[Step]:
    """Oldest first. Empty unless `after` descends from `before`."""
    if before.version_id == after.version_id:
        return [Step(before, after, after.version_id)]
    versions = Version.objects.select_related("snapshot")
    known = versions.filter(vdisk__versions=after.version_id).in_bulk()
    chain: list[Snapshot | None] = [after]
    id = known[after.version_id].parent_id
    while id != before.version_id:
        if id is None:
            return []
        if id not in known:
            known |= versions.filter(vdisk__versions=id).in_bulk()
        chain.append(known[id].snapshot)
        id = known[id].parent_id
    captured = [(at, it) for at, it in enumerate([before, *reversed(chain)]) if it]
    return [
        Step(old, new, new.version_id if end - start == 1 else None)
        for (start, old), (end, new) in pairwise(captured)
    ]
