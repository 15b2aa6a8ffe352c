"""Deep scans that nobody has to ask for."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from portal.actions.audit import writing
from portal.actions.jobs import enqueue
from portal.models import Access, Job, JobKind, Snapshot, VDisk, Version
from portal.queries.findings import captured_ancestor, open_errors
from portal.queries.scans import flaws_of

RETRY_AFTER = timedelta(days=1)


def queue_due_jobs() -> None:
    """What devices boot can rot on its store, so it is read in full again and again."""
    if not settings.DEEP_SCAN_DAYS or not _due_vdisks():
        return
    with writing():
        for vdisk in _due_vdisks():
            if version := vdisk.booting():
                _queue_deep_scan(version)


def trace_silent_changes(version: Version, paths: Collection[str]) -> None:
    """Its neighbours were taken at their word for these files, so read them too."""
    neighbours = Version.objects.filter(Q(parent=version) | Q(children=version), deleted_at=None)
    for neighbour in neighbours.exclude(access=Access.MAINTENANCE).distinct():
        if neighbour.snapshot and not flaws_of(neighbour.snapshot).keys() >= set(paths):
            _queue_deep_scan(neighbour)


def doubt_parent(version: Version) -> None:
    """It was taken to have a sound file, whose size and time its child has on a damaged one."""
    parent = captured_ancestor(version)
    if not parent or not parent.snapshot or parent.snapshot.hashed_at or parent.deleted_at:
        return
    _queue_deep_scan(parent)


def follow_up_verdict(version: Version) -> None:
    """An error that only Windows sees must not seem to end with the next version."""
    snapshot, ancestor = version.snapshot, captured_ancestor(version)
    if not snapshot or snapshot.loaded_at or version.access == Access.MAINTENANCE:
        return
    if ancestor and ancestor.snapshot and open_errors(ancestor.snapshot).filter(source="windows"):
        _queue_deep_scan(version)


def _due_vdisks() -> list[VDisk]:
    now, interval = timezone.now(), timedelta(days=settings.DEEP_SCAN_DAYS)
    is_recent = Q(created_at__gt=now - min(interval, RETRY_AFTER)) | Q(state__in=Job.ACTIVE)
    tried = Job.objects.filter(is_recent, kind=JobKind.SCAN, is_background=True)
    old = Snapshot.objects.filter(captured_at__lte=now - interval)
    read = Snapshot.objects.filter(hashed_at__gt=now - interval)
    released = Version.objects.filter(access=Access.PRODUCTION, deleted_at=None, is_pending=False)
    current = VDisk.objects.filter(is_retired=False, deleted_at=None).exclude(lineage=None)
    return list(
        current.filter(pk__in=old.values("version__vdisk"))
        .filter(pk__in=released.values("vdisk"))
        .exclude(pk__in=read.values("version__vdisk"))
        .exclude(pk__in=tried.values("vdisk"))
    )


def _queue_deep_scan(version: Version) -> None:
    vdisk, parameters = version.vdisk, {"version": version.pk, "deep": True}
    if vdisk.jobs.filter(kind=JobKind.SCAN, state__in=Job.ACTIVE, parameters=parameters).exists():
        return
    title, needs = f"Deep scan {version}", [vdisk.lock, vdisk.farm.mount_lock]
    enqueue(
        None,
        JobKind.SCAN,
        title,
        vdisk,
        needs=needs,
        is_background=True,
        version=version.pk,
        deep=True,
    )
