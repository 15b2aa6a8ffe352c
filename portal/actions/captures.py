from collections.abc import Iterable, Sequence

from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import require_live
from portal.actions.jobs import enqueue
from portal.models import (
    Access,
    Blob,
    HiveFile,
    Job,
    JobKind,
    Lineage,
    Role,
    Snapshot,
    User,
    Version,
)
from portal.queries.lookup import require_role


@writing()
def request_capture(actor: User, version: Version) -> Job:
    return request_reading(actor, JobKind.CAPTURE, f"Capture {version}", version, deep=False)


def capture_in_background(version: Version) -> Job | None:
    """For versions of a lineage that can no longer be written, and are not known yet."""
    vdisk = version.vdisk
    if not vdisk.lineage_id or version.snapshot_is_final or version.access == Access.MAINTENANCE:
        return None
    return enqueue(
        None,
        JobKind.CAPTURE,
        f"Capture {version}",
        vdisk,
        needs=[vdisk.lock, vdisk.farm.mount_lock],
        is_background=True,
        version=version.pk,
    )


def save_snapshot(
    version: Version, listing: Blob, files: Blob, hive_files: Sequence[HiveFile]
) -> Snapshot:
    """A new snapshot, or the latest one if nothing differs. It counts once it is adopted."""
    latest = version.snapshot
    if (
        latest
        and latest.files_id == files.id
        and _contents(latest.hive_files.all()) == _contents(hive_files)
    ):
        return latest
    snapshot = Snapshot.objects.create(version=version, listing=listing, files=files)
    for hive_file in hive_files:
        hive_file.snapshot = snapshot
    HiveFile.objects.bulk_create(hive_files)
    return snapshot


def save_inspection(snapshot: Snapshot, flaws: Blob | None, is_complete: bool) -> None:
    """`is_complete` says that every file was read, and none taken on trust."""
    snapshot.flaws = flaws
    if is_complete:
        snapshot.hashed_at = timezone.now()
    snapshot.save(update_fields=["flaws", "hashed_at"])


def link_copies(snapshot: Snapshot) -> None:
    """A lineage names one branch point, but branched in every environment.

    Its other vDisks show where by their contents: they begin as exact copies of a version.
    """
    same = Snapshot.objects.filter(listing=snapshot.listing).select_related("version__vdisk")
    bases = same.filter(version__parent=None).exclude(version__vdisk__lineage__branched_from=None)
    for base in bases:
        vdisk = base.version.vdisk
        sources = same.filter(
            version__vdisk__lineage__in=Lineage.objects.filter(
                vdisks__versions__branches=vdisk.lineage_id
            ),
            version__vdisk__environment=vdisk.environment_id,
            version__created_at__lte=base.version.created_at,
        )
        for source in sources.order_by("version__created_at"):
            if _contents(source.hive_files.all()) == _contents(base.hive_files.all()):
                Version.objects.filter(pk=base.version_id).update(parent=source.version)


def _contents(parts: Iterable[HiveFile]) -> set[tuple[str, str, bytes]]:
    return {(part.hive, part.part, bytes(part.blob_id)) for part in parts}


def adopt_snapshot(job: Job, snapshot: Snapshot, is_final: bool, comparison_id: int | None) -> None:
    """Make it the one that counts for its version, now that it is scanned and compared."""
    version = snapshot.version
    version.refresh_from_db()
    is_news = version.snapshot_id != snapshot.pk
    version.snapshot = snapshot
    version.snapshot_is_final = is_final and version.access != Access.MAINTENANCE
    version.save(update_fields=["snapshot", "snapshot_is_final"])
    if is_news:
        record(
            job.created_by,
            "version.captured",
            f"Captured {version}",
            version.vdisk.lineage_id,
            version=version.pk,
            comparison=comparison_id,
            promotion=job.parameters.get("promotion"),
            job=job.pk,
        )


def request_reading(actor: User, kind: JobKind, title: str, version: Version, deep: bool) -> Job:
    require_role(actor, Role.OPERATOR, f"{kind} a version")
    if kind == JobKind.CAPTURE or deep or not version.snapshot_id:
        require_live(version)
    vdisk = version.vdisk
    job = enqueue(actor, kind, title, vdisk, needs=[vdisk.lock], version=version.pk, deep=deep)
    summary = f"Asked to {kind} {version}"
    record(actor, f"version.{kind}_requested", summary, vdisk.lineage_id, job=job.pk)
    return job
