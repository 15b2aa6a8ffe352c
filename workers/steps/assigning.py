"""Moving devices to a promotion's copy and back. Where each came from is recorded first."""

from collections import Counter
from collections.abc import Mapping, Sequence

from portal.actions.checks import require_changes_allowed
from portal.actions.copies import (
    make_current,
    mark_rolled_back,
    note,
    require_bootable_by,
)
from portal.errors import Refused
from portal.models import Access, PromotionState, Version
from portal.models.stores import Copy
from portal.queries.gates.gate import some_of
from workers.remote import stores
from workers.run import Run
from workers.steps.copying import remove_copy
from workers.steps.farm import ref, refresh


def assign_released(run: Run, copy: Copy, version: Version) -> None:
    """What a release means for a copy: the pilot in Test, every device in Production."""
    version.refresh_from_db()
    if version.access == Access.PRODUCTION:
        assign_collections(run, copy, version)
    elif copy.pilot:
        assign_pilot(run, copy, version)
    else:
        run.log("No pilot is chosen. Assign one on the promotion's page.")


def assign_pilot(run: Run, copy: Copy, version: Version) -> None:
    pilot = copy.pilot
    devices = [it for it in stores.read_assignments(run.server) if pilot and it.id == pilot.pvs_id]
    if not (pilot and devices):
        raise Refused("PVS no longer has the pilot device. Assign another.")
    require_bootable_by(pilot, version)
    run.step(f"Assigning {pilot} to {copy}")
    _remember(run, copy, devices)
    _assign(run, copy, devices, {pilot.pvs_id: [version.vdisk.pvs_id]}, version)


def assign_collections(run: Run, copy: Copy, version: Version) -> None:
    assert copy.promotion
    old, new = copy.promotion.vdisk.pvs_id, version.vdisk.pvs_id
    run.step(f"Assigning the devices of {copy.promotion.vdisk} to {copy}")
    devices = [
        it
        for it in stores.read_assignments(run.server)
        if old in it.vdisk_ids or (new in it.vdisk_ids and it.id in copy.assignments)
    ]
    _remember(run, copy, devices)
    wanted = {it.id: _swapped(copy.assignments[it.id], old, new) for it in devices}
    with run.uncancellable():
        _assign(run, copy, devices, wanted, version)
        with run.writing():
            copy.promotion.refresh_from_db()
            is_rolled_back = copy.promotion.state == PromotionState.ROLLED_BACK
            if not is_rolled_back:
                make_current(run.job, copy, version.vdisk)
        if is_rolled_back:  # a rollback waits for no other job
            restore(run, copy)


def roll_back_copy(run: Run, copy: Copy) -> None:
    assert copy.promotion
    old = copy.promotion.vdisk
    run.step(f"Assigning the devices of {copy} to {old} again", until=1)
    restore(run, copy)
    with run.writing():
        mark_rolled_back(run.job, copy)
    if running := run.vdisk.devices.exclude(running_version=None).count():
        run.log(f"{running:,} devices run {copy} until they reboot.")


def discard_copy(run: Run, copy: Copy) -> None:
    if copy.vdisk is None:
        return
    run.need(copy.vdisk.lock)
    run.step(f"Reading {copy}")
    refresh(run, copy.vdisk)
    if copy.vdisk.live_versions().filter(access=Access.PRODUCTION, number__gt=0).exists():
        raise Refused(f"{copy} is in production. Roll it back instead.")
    if running := [it.name for it in copy.vdisk.devices.exclude(running_version=None)]:
        raise Refused(f"{copy} is running on {some_of(running)}. Shut those down first.")
    if copy.assignments:
        restore(run, copy)
    if not remove_copy(run, copy):
        raise Refused(f"Devices use {copy}. Assign them to another vDisk, then discard it again.")


def restore(run: Run, copy: Copy) -> None:
    """A device that came to the copy by another way goes to the vDisk that the copy replaced."""
    copy.refresh_from_db()
    assert copy.promotion
    assert copy.vdisk
    old, new = copy.promotion.vdisk.pvs_id, copy.vdisk.pvs_id
    devices = [it for it in stores.read_assignments(run.server) if new in it.vdisk_ids]
    live = set(run.farm.vdisks.filter(deleted_at=None).values_list("pvs_id", flat=True)) - {new}
    wanted = {}
    for device in devices:
        recorded = copy.assignments.get(device.id)
        is_sound = recorded is not None and live.issuperset(recorded)
        wanted[device.id] = recorded if is_sound else _swapped(device.vdisk_ids, new, old)
    _assign(run, copy, devices, wanted, None)


def spell(devices: Sequence[stores.Assignment]) -> str:
    if len(devices) == 1:
        return devices[0].name
    counts = sorted(Counter(device.collection for device in devices).items())
    return ", ".join(f"{count:,} of {name}" for name, count in counts) or "no device"


def _remember(run: Run, copy: Copy, devices: Sequence[stores.Assignment]) -> None:
    """A device that is on the copy already keeps its first record."""
    assert copy.vdisk
    with run.writing():
        copy.refresh_from_db(fields=["assignments"])
        for device in devices:
            if copy.vdisk.pvs_id not in device.vdisk_ids or device.id not in copy.assignments:
                copy.assignments[device.id] = device.vdisk_ids
        copy.save(update_fields=["assignments"])


def _assign(
    run: Run,
    copy: Copy,
    devices: Sequence[stores.Assignment],
    wanted: Mapping[str, Sequence[str]],
    to: Version | None,
) -> None:
    run.farm.refresh_from_db()
    require_changes_allowed(run.farm)
    with run.uncancellable():
        stores.assign(run.server, devices, wanted, ref(to) if to else None, to.access if to else "")
        action = "devices.assigned" if to else "devices.restored"
        summary = f"Assigned to {copy}" if to else "Restored the assignments of"
        with run.writing():
            note(run.job, copy, action, f"{summary}: {spell(devices)}")
        refresh(run, run.vdisk)


def _swapped(ids: Sequence[str], old: str, new: str) -> list[str]:
    return list(dict.fromkeys(new if id == old else id for id in ids))
