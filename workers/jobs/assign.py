"""Assign devices to a vDisk: a collection by hand, or a promotion's to its copy."""

from portal.actions.assignments import check_assignable
from portal.actions.audit import record
from portal.actions.copies import require_released_through_gates
from portal.actions.promotions import require_state
from portal.errors import Refused
from portal.models import Promotion, PromotionState
from workers.remote import stores
from workers.run import Run
from workers.steps.assigning import assign_collections, assign_pilot, spell
from workers.steps.farm import ref, refresh


def main(run: Run) -> None:
    run.step(f"Reading {run.farm}")
    refresh(run, None)
    if "promotion" in run.job.parameters:
        _to_copy(run, run.subject(Promotion, "promotion"))
    else:
        _by_hand(run, run.job.parameters["collection"])


def _to_copy(run: Run, promotion: Promotion) -> None:
    is_pilot = run.job.parameters["is_pilot"]
    state = PromotionState.VERIFIED if is_pilot else PromotionState.RELEASED
    require_state(promotion, [state], "assigned")
    assert promotion.version
    if is_pilot:
        assign_pilot(run, promotion.copy, promotion.version)
    else:
        require_released_through_gates(promotion, run.job.created_by)
        assign_collections(run, promotion.copy, promotion.version)


def _by_hand(run: Run, collection: str) -> None:
    vdisk, actor = run.vdisk, run.job.created_by
    assert actor
    everyone = stores.read_assignments(run.server)
    devices = [it for it in everyone if (it.site, it.collection) == (vdisk.site, collection)]
    if not devices:
        raise Refused(f"{vdisk.site} has no device in a collection {collection}. Check the name.")
    present = run.farm.vdisks.filter(pvs_id__in={id for it in devices for id in it.vdisk_ids})
    booting = check_assignable(actor, vdisk, present)

    run.step(f"Assigning {vdisk} to {collection}", until=1)
    for other in present:
        names = [device.name for device in devices if other.pvs_id in device.vdisk_ids]
        run.log(f"Until now on {other}: {', '.join(names)}")
    with run.uncancellable():
        wanted = {device.id: [vdisk.pvs_id] for device in devices}
        stores.assign(run.server, devices, wanted, ref(booting), booting.access)
        summary = f"Assigned to {vdisk}: {spell(devices)}"
        with run.writing():
            for lineage_id in {vdisk.lineage_id, *(other.lineage_id for other in present)}:
                record(actor, "devices.assigned", summary, lineage_id, job=run.job.pk)
        refresh(run, vdisk)
