"""Replicating a store's files between its servers, and checking on it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.jobs import enqueue
from portal.errors import Refused
from portal.models import Access, Farm, Job, JobKind, JobState, Role, Store, User, VDisk, Version
from portal.models.stores import Replication
from portal.models.text import storable
from portal.queries.lookup import require_role
from portal.queries.stores import is_replicating

CHECK_EVERY = timedelta(minutes=15)
RETRY_AFTER = timedelta(hours=1)


@writing()
def set_replication(actor: User, store: Store, is_on: bool) -> None:
    require_role(actor, Role.ADMIN, "turn replication on or off")
    Replication.objects.update_or_create({"is_on": is_on}, store=store)
    summary = f"Turned replication {'on' if is_on else 'off'} for {store} in {store.farm}"
    record(actor, "store.replication_set", summary)


@writing()
def request_replication(actor: User, vdisk: VDisk) -> Job:
    require_role(actor, Role.OPERATOR, "replicate a vDisk")
    require_replicating(vdisk)
    job = _replicate(actor, vdisk)
    summary = f"Asked to replicate {vdisk}"
    record(actor, "vdisk.replication_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


def require_replicating(vdisk: VDisk) -> None:
    require_changes_allowed(vdisk.farm)
    if vdisk.deleted_at:
        raise Refused(f"{vdisk} no longer exists in PVS. Choose another vDisk.")
    if not is_replicating(vdisk):
        raise Refused(
            f"Replication is off for the store of {vdisk}. An admin can turn it on, on the "
            "stores page."
        )


def note_replicated(job: Job, version: Version, server: str) -> None:
    summary = f"Replicated {version} to {server}"
    lineage_id = version.vdisk.lineage_id
    record(
        job.created_by, "version.replicated", summary, lineage_id, version=version.pk, job=job.pk
    )


@writing()
def request_check(actor: User, farm: Farm) -> Job:
    require_role(actor, Role.OPERATOR, "check the stores")
    job = enqueue(actor, JobKind.CHECK_STORES, f"Check the stores of {farm}", farm)
    record(actor, "farm.store_check_requested", f"Asked to check the stores of {farm}", job=job.pk)
    return job


def follow_sync(job: Job, farm: Farm) -> None:
    """Within `writing`. Starts what is due now that the farm has been read."""
    now = timezone.now()
    checks = farm.jobs.filter(kind=JobKind.CHECK_STORES, created_at__gt=now - CHECK_EVERY)
    if job.created_by is None and not checks.exists():
        farm.jobs.filter(
            kind=JobKind.CHECK_STORES, created_by=None, state=JobState.SUCCEEDED
        ).delete()
        enqueue(None, JobKind.CHECK_STORES, f"Check the stores of {farm}", farm)
    if not farm.allows_changes:
        return
    tried = Q(state__in=Job.ACTIVE) | (Q(ended_at__gt=now - RETRY_AFTER) & ~Q(error=""))
    released = Version.objects.filter(
        vdisk__farm=farm,
        vdisk__store__replication__is_on=True,
        deleted_at=None,
        is_merged_away=False,
    ).exclude(access=Access.MAINTENANCE)
    lagging = {
        vdisk
        for vdisk, replicas in released.values_list("vdisk", "replicas")
        if {"missing", "stale"} & set(replicas.values())
    }
    lagging -= set(farm.jobs.filter(tried, kind=JobKind.REPLICATE).values_list("vdisk", flat=True))
    for vdisk in farm.vdisks.filter(pk__in=lagging):
        _replicate(None, vdisk)


def save_check(
    farm: Farm, free_mb: Mapping[tuple[str, str], int], locks: Sequence[Mapping[str, Any]]
) -> None:
    """Within `writing`. `free_mb` is by the names of store and server."""
    holders = defaultdict(list)
    for lock in storable(list(locks)):
        holders[lock["vdisk_id"]].append(lock["device"])
    for store in farm.stores.prefetch_related("vdisks"):
        own = {vdisk.pvs_id for vdisk in store.vdisks.all()}
        found = {
            "checked_at": timezone.now(),
            "free_mb": {server: mb for (name, server), mb in free_mb.items() if name == store.name},
            "stale_locks": {id: sorted(names) for id, names in holders.items() if id in own},
        }
        Replication.objects.update_or_create(found, store=store)


def _replicate(actor: User | None, vdisk: VDisk) -> Job:
    return enqueue(actor, JobKind.REPLICATE, f"Replicate {vdisk}", vdisk, needs=[vdisk.lock])
