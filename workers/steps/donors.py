"""Tries each candidate donor on a finding, and ranks them by what the repair would lose."""

from collections.abc import Iterator

from portal.actions.repairs import save_donors
from portal.changes.model import VOLUME
from portal.errors import Refused
from portal.models import Donor, DonorSearch, Relation, Snapshot
from portal.models.text import storable
from portal.plans.repair import donor as plain
from portal.plans.repair.damage import Damage
from portal.plans.repair.effects import summary
from portal.plans.repair.planner import extents_for, plan_repair
from portal.plans.repair.restoring import Extent, Offer
from portal.queries.repairs import candidates, donor_of, needs_deep_scan
from portal.queries.values import values_of
from workers.run import Run
from workers.steps.capturing import capture, final_snapshot
from workers.steps.donor_files import keep_file
from workers.steps.healing import examine


def search_donors(run: Run, search: DonorSearch) -> None:
    """The vDisk must be freshly read."""
    top = run.vdisk.top_released()
    if top is None:
        raise Refused(f"{run.vdisk} has no version in production to build on. Release one first.")
    target = final_snapshot(run, top)
    if needs_deep_scan(search, target):
        target = capture(run, top, deep=True)
    rows: list[Donor] = []
    if is_needed := target.findings.filter(identity=search.identity).exists():
        damage = examine(run, search, target)
        for relation, snapshot in candidates(search, target):
            run.step(f"Trying {snapshot} as the donor")
            rows += _ways(run, search, damage, relation, snapshot)
        if damage.is_healed:
            rows += _ways(run, search, damage, Relation.NONE, None)
    # The sort is stable, and the candidates come closest first.
    rows.sort(key=lambda it: (bool(it.refusal), it.effects["loses"]["count"], it.leftover_count))
    with run.writing():
        save_donors(search, target, rows, is_needed)


def offer_of(run: Run, damage: Damage, relation: str, snapshot: Snapshot | None) -> Offer:
    """With the donor's file fetched, if no capture kept it."""
    if snapshot is None:
        return Offer(damage, plain.Donor(damage.loaded, values_of(run.vdisk), is_same_machine=True))
    donor = donor_of(snapshot, relation, run.vdisk)
    if damage.area == VOLUME:
        keep_file(run, snapshot, damage.address)
    return Offer(damage, donor)


def _ways(
    run: Run, search: DonorSearch, damage: Damage, relation: Relation, snapshot: Snapshot | None
) -> Iterator[Donor]:
    offer, values = offer_of(run, damage, relation, snapshot), values_of(run.vdisk)
    seen = set()
    for extent in extents_for(damage) if snapshot else [Extent.DAMAGE]:
        repair = plan_repair(offer, extent, values)
        plan = repair.plan
        if plan.digest not in seen:
            seen.add(plan.digest)
            yield Donor(
                search=search,
                snapshot=snapshot,
                relation=relation,
                extent=extent,
                effects=storable(summary(repair.effects)),
                leftover_count=len(plan.leftovers),
                refusal=storable(plan.obstacles[0].reason) if plan.obstacles else "",
            )
