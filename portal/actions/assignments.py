"""Assigning a vDisk to a collection by hand, which must never get around a gate."""

from collections.abc import Iterable

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.jobs import enqueue
from portal.errors import Invalid, Refused
from portal.models import Job, JobKind, Role, User, VDisk, Version
from portal.queries.copies import require_rewritten
from portal.queries.gates.gate import some_of
from portal.queries.lookup import releasing_role, require_role


@writing()
def assign_collection(actor: User, vdisk: VDisk, collection: str) -> Job:
    """Every device of the collection gets this vDisk, and no other, from its next start."""
    require_role(actor, Role.OPERATOR, "assign a vDisk")
    devices = vdisk.farm.devices.filter(collection=collection)
    if not devices.exists():
        raise Invalid(
            f"collection: {vdisk.farm} has no device in a collection named '{collection}'. "
            "Check the name, or sync the farm."
        )
    check_assignable(actor, vdisk, VDisk.objects.filter(devices__in=devices).distinct())
    title = f"Assign {vdisk} to {collection}"
    job = enqueue(actor, JobKind.ASSIGN, title, vdisk, needs=[vdisk.lock], collection=collection)
    summary = f"Asked to assign {vdisk} to {collection}"
    record(actor, "devices.assignment_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


def check_assignable(actor: User, vdisk: VDisk, present: Iterable[VDisk]) -> Version:
    """`present` are the devices' vDisks until now. Gives the version that they would boot."""
    vdisk.refresh_from_db()
    require_role(actor, releasing_role(vdisk), f"assign {vdisk}")
    require_changes_allowed(vdisk.farm)
    if vdisk.lineage is None or vdisk.deleted_at:
        raise Refused(f"{vdisk} is in no lineage, so nothing vouches for it. Add it to one first.")
    if vdisk.is_retired:
        raise Refused(
            f"{vdisk} is not a current vDisk of {vdisk.lineage}. Devices get a copy by its "
            "promotion's release, and a replaced vDisk by that promotion's rollback."
        )
    if vdisk.is_private:
        raise Refused(f"{vdisk} is in private mode. Switch it to standard mode, then sync.")
    for other in present:
        is_own = other.environment == vdisk.environment
        if other.is_protected and not (
            is_own or (other.environment is None and vdisk.is_protected)
        ):
            raise Refused(
                f"These devices boot {other}, which is protected, and {vdisk} is in "
                f"{vdisk.environment}. Bring its changes over with a promotion."
            )
    booting = vdisk.booting()
    if booting is None:
        raise Refused(f"{vdisk} has no version in production. Release one first.")
    require_rewritten(booting)
    if booting.flags.filter(reviewed_by=None).exists():
        raise Refused(f"{booting} was released without an approval. Have it reviewed first.")
    for version in vdisk.live_versions().filter(is_merged_away=False, number__lte=booting.number):
        if not version.is_replicated:
            lagging = some_of(version.lagging_servers) or "every server"
            raise Refused(f"{version} has not reached {lagging}. Replicate it first.")
    return booting
