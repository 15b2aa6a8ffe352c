"""From a farm that answers to one whose history is captured."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.captures import capture_in_background
from portal.actions.checks import require_live
from portal.actions.jobs import enqueue
from portal.actions.servers import wake_background_jobs
from portal.errors import Invalid, Refused
from portal.models import Access, Farm, Job, JobKind, Role, User, Version
from portal.models.text import storable
from portal.queries.lookup import require_role
from portal.queries.onboarding import trial_candidates
from portal.queries.servers import latest_trial

CAPTURE_AGAIN_AFTER = timedelta(hours=6)


@writing()
def choose_capturing(
    actor: User, farm: Farm, servers: Collection[str], first_hour: int, end_hour: int
) -> None:
    require_role(actor, Role.ADMIN, "choose where and when to capture")
    if not (0 <= first_hour < 24 and 0 <= end_hour < 24):
        raise Invalid("Give the hours as numbers from 0 to 23.")
    chosen = {name.strip().upper() for name in servers}
    known = {server.name.upper() for server in farm.servers.all()}
    if known and chosen - known:
        raise Invalid(
            f"{farm} has no server named {min(chosen - known)}. "
            f"Choose from {', '.join(sorted(known))}."
        )
    farm.capture_servers = sorted(chosen)
    farm.captures_from, farm.captures_until = first_hour, end_hour
    farm.save(update_fields=["capture_servers", "captures_from", "captures_until"])
    hours = "any hour" if first_hour == end_hour else f"{first_hour}:00 to {end_hour}:00"
    summary = f"Captures of {farm} run on {', '.join(sorted(chosen)) or 'no server'}, {hours}"
    record(actor, "farm.capturing_chosen", summary, farm=farm.pk)
    wake_background_jobs(farm)


@writing()
def request_preflight(actor: User, farm: Farm) -> Job:
    require_role(actor, Role.ADMIN, "run a preflight")
    job = enqueue(actor, JobKind.PREFLIGHT, f"Preflight {farm}", farm)
    summary = f"Asked for a preflight of {farm}"
    record(actor, "farm.preflight_requested", summary, farm=farm.pk, job=job.pk)
    return job


def save_preflight(farm: Farm, servers: Sequence[dict[str, Any]]) -> None:
    Farm.objects.filter(pk=farm.pk).update(preflight=storable(servers), preflight_at=timezone.now())


@writing()
def request_trial(actor: User, farm: Farm, version: Version | None) -> Job:
    """Without a version, the newest of the smallest vDisk."""
    require_role(actor, Role.ADMIN, "run a trial capture")
    farm.refresh_from_db()
    if not farm.capture_servers:
        raise Refused(f"No server of {farm} may mount images yet. Choose one first.")
    version = version or trial_candidates(farm).first()
    if version is None:
        raise Refused(f"{farm} has no version in production to try. Sync it, or release one.")
    if version.vdisk.farm != farm:
        raise Invalid(f"version: {version} is in another farm. Choose one of {farm}.")
    require_live(version)
    return _enqueue_trial(actor, version)


def begin_with_trial(version: Version) -> None:
    """A farm's first capture is its trial. Once one has failed, only an admin starts another."""
    farm = version.vdisk.farm
    if farm.capture_servers and not latest_trial(farm):
        _enqueue_trial(None, version)


def pass_trial(job: Job, farm: Farm) -> None:
    Farm.objects.filter(pk=farm.pk).update(trial_passed_at=timezone.now())
    record(None, "farm.trial_passed", f"{farm} passed its trial capture", farm=farm.pk, job=job.pk)
    wake_background_jobs(farm)


def capture_missed(farm: Farm) -> None:
    """Try again where a background capture failed, so that history has no holes."""
    recent = Q(state__in=Job.ACTIVE) | Q(ended_at__gt=timezone.now() - CAPTURE_AGAIN_AFTER)
    tried = farm.jobs.filter(recent, parameters__has_key="version")
    missed = Version.objects.filter(
        vdisk__farm=farm, vdisk__lineage__isnull=False, deleted_at=None, snapshot_is_final=False
    ).exclude(access=Access.MAINTENANCE)
    ids = [id for id in tried.values_list("parameters__version", flat=True) if isinstance(id, int)]
    for version in missed.exclude(pk__in=ids).select_related("vdisk__farm").order_by("pk"):
        capture_in_background(version)


def _enqueue_trial(actor: User | None, version: Version) -> Job:
    vdisk = version.vdisk
    job = enqueue(
        actor,
        JobKind.TRIAL_CAPTURE,
        f"Trial capture of {version}",
        vdisk,
        needs=[vdisk.lock, vdisk.farm.mount_lock],
        version=version.pk,
    )
    summary = f"Asked for a trial capture of {version}"
    record(actor, "farm.trial_requested", summary, farm=vdisk.farm_id, job=job.pk)
    return job
