"""What people did by hand to an open version, which no plan vouches for."""

from dataclasses import asdict

from portal.actions.comparisons import compare_snapshots
from portal.models import Access, Comparison, Environment, HandOver, Snapshot, VDisk
from portal.models.text import storable
from portal.plans.leftovers import leftovers_in_changes
from portal.plans.model import Leftover
from portal.plans.verify import lost
from portal.queries.changes import SURELY_NOISE
from portal.queries.findings import open_errors
from portal.queries.images import StoredContents, image_of, operations_of, picks_of
from portal.queries.values import value_reader


def starting_point(snapshot: Snapshot) -> Snapshot | None:
    """The last state of this version that someone has vouched for, while that matters."""
    version = snapshot.version
    if version.access == Access.PRODUCTION and not version.flags.exists():
        return None
    if version.promotion:
        return version.promotion.verified if version.promotion.version == version else None
    return version.parent.snapshot if version.parent else None


def inspect_hand_over(snapshot: Snapshot, start: Snapshot) -> None:
    version = snapshot.version
    comparison = compare_snapshots(start, snapshot)
    plan = version.promotion.plan if version.promotion else None
    mismatches = lost(image_of(snapshot), operations_of(plan)) if plan else []
    errors = open_errors(snapshot).values_list("kind", "path")
    new_errors = errors.difference(start.findings.values_list("kind", "path"))
    found = _leftovers(comparison, version.vdisk) if version.vdisk.is_protected else []
    HandOver.objects.update_or_create(
        snapshot=snapshot,
        defaults={
            "comparison": comparison,
            "leftovers": storable([asdict(leftover) for leftover in found]),
            "lost": storable([asdict(mismatch) for mismatch in mismatches]),
            "damage": sorted({path for _, path in new_errors}),
        },
    )


def _leftovers(comparison: Comparison, vdisk: VDisk) -> list[Leftover]:
    values_in = value_reader()
    own = values_in(vdisk.environment_id, vdisk.lineage_id)
    rows = comparison.changes.exclude(SURELY_NOISE)
    changes = [pick.change for pick in picks_of(comparison, rows)]
    return [
        leftover
        for other in Environment.objects.exclude(vdisks=vdisk)
        for leftover in leftovers_in_changes(
            changes, StoredContents(), values_in(other.pk, vdisk.lineage_id), own
        )
    ]
