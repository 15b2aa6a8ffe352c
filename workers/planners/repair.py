from portal.errors import Refused
from portal.models import Blob, Promotion
from portal.plans.repair.effects import summary
from portal.plans.repair.planner import plan_repair
from portal.plans.repair.restoring import Extent
from portal.queries.repairs import needs_deep_scan
from portal.queries.values import values_of
from workers.planners.basis import Basis, Planned
from workers.run import Run
from workers.steps.donors import offer_of
from workers.steps.healing import examine


def plan(run: Run, promotion: Promotion, basis: Basis) -> Planned:
    donor = promotion.repair.donor
    if needs_deep_scan(donor.search, basis.target):
        raise Refused(
            f"Only a deep scan shows this damage. Run one on {basis.target}, and plan again."
        )
    if not basis.target.findings.filter(identity=donor.search.identity).exists():
        raise Refused(f"{basis.target} is free of {donor.search}. Discard this repair.")
    damage = examine(run, donor.search, basis.target)
    offer = offer_of(run, damage, donor.relation, donor.snapshot)
    run.step(f"Planning the repair of {basis.target}", until=1)
    repair = plan_repair(
        offer, Extent(donor.extent), values_of(run.vdisk), basis.undoing, basis.resolutions
    )
    # What verification takes the hive to be before the operations that write keys.
    start = offer.donor.image if damage.needs_replacing else damage.loaded
    hive = start.hives.get(damage.area) if start is not damage.captured else None
    return Planned(
        repair.plan,
        healed_hives={damage.area: hive} if isinstance(hive, Blob) else {},
        loads={damage.area: damage.set_aside} if damage.is_healed else {},
        effects=summary(repair.effects),
    )
