"""Where a repair could restore from."""

from collections.abc import Callable, Iterator
from itertools import islice

from django.db.models import Q

from portal.models import Access, DonorSearch, Finding, Relation, Snapshot, VDisk, Version
from portal.plans.repair.donor import Donor
from portal.queries.copies import is_unrewritten
from portal.queries.findings import captured_ancestor
from portal.queries.images import image_of
from portal.queries.values import values_of

MOST_EARLIER, MOST_SIBLINGS = 3, 4


def candidates(search: DonorSearch, target: Snapshot) -> list[tuple[Relation, Snapshot]]:
    """Released versions with no finding at that path. A sibling runs the same Windows."""
    vdisk = search.vdisk
    sound = _sound_ancestry(search)
    found = dict.fromkeys(islice(sound(target.version), MOST_EARLIER), Relation.EARLIER)
    others = VDisk.objects.filter(is_retired=False, deleted_at=None, environment__isnull=False)
    siblings = []
    for other in others.exclude(pk=vdisk.pk).order_by("pk"):
        snapshot = next(sound(other.top_released()), None)
        if snapshot and other.lineage_id == vdisk.lineage_id:
            found.setdefault(snapshot, Relation.ENVIRONMENT)
        elif snapshot and snapshot.facts.get("os") == target.facts.get("os"):
            siblings.append(snapshot)
    siblings.sort(key=lambda it: _distance(it, target))
    for snapshot in siblings[:MOST_SIBLINGS]:
        found.setdefault(snapshot, Relation.SIBLING)
    return [(relation, it) for it, relation in found.items() if it != target]


def last_sound(search: DonorSearch, target: Snapshot) -> Snapshot | None:
    return next(_sound_ancestry(search)(target.version), None)


def needs_deep_scan(search: DonorSearch, target: Snapshot) -> bool:
    """Whether only a deep scan could tell that the target is free of the finding."""
    alike = Finding.objects.filter(identity=search.identity)
    is_plain = alike.filter(Q(snapshot=target) | Q(source="scan")).exists()
    return not (is_plain or (target.hashed_at and target.loaded_at))


def donor_of(snapshot: Snapshot, relation: str, vdisk: VDisk) -> Donor:
    own = snapshot.version.vdisk
    is_same_machine = relation == Relation.EARLIER and own.environment_id == vdisk.environment_id
    return Donor(image_of(snapshot), values_of(own), is_same_machine)


def can_discard(version: Version) -> bool:
    """Whether it is an open version that was made by hand."""
    return version.access == Access.MAINTENANCE and not (version.deleted_at or version.promotion_id)


def _distance(donor: Snapshot, target: Snapshot) -> tuple[bool, bool]:
    return (
        donor.facts.get("build") != target.facts.get("build"),
        donor.version.vdisk.environment_id != target.version.vdisk.environment_id,
    )


def _sound_ancestry(search: DonorSearch) -> Callable[[Version | None], Iterator[Snapshot]]:
    same_place = Finding.objects.filter(path__iexact=search.path).exclude(severity="note")
    damaged = set(same_place.values_list("snapshot", flat=True))

    def sound(top: Version | None) -> Iterator[Snapshot]:
        while top:
            # A copy's base would pass for this environment's, and bring its source's values.
            if top.snapshot and top.snapshot_id not in damaged and not is_unrewritten(top):
                yield top.snapshot
            top = captured_ancestor(top)

    return sound
