"""Which server does a farm's work, and when it may mount."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from portal.models import Farm, Job, JobKind, Server

LOOK_AGAIN_SECONDS = 900  # whatever ends such a wait also wakes the job
TRIALS = (JobKind.PREFLIGHT, JobKind.TRIAL_CAPTURE)


@dataclass(frozen=True)
class Wait:
    why: str
    seconds: float = LOOK_AGAIN_SECONDS
    is_brief: bool = False


def servers_to_try(farm: Farm, may_mount: bool) -> list[Server]:
    """Empty until a sync has shown that the farm's address leads to this farm."""
    return sorted(
        farm.servers.all() if farm.first_server else (),
        key=lambda it: (
            may_mount and not it.captures,
            it.pk != farm.server_id,
            it.status == "down",
            it.name,
        ),
    )


def latest_trial(farm: Farm) -> Job | None:
    return farm.jobs.filter(kind=JobKind.TRIAL_CAPTURE).order_by("pk").last()


def wait_before_mounting(job: Job) -> Wait | None:
    if job.kind in TRIALS:
        return None
    assert job.farm
    trial = latest_trial(job.farm)  # read first, as it passes before it ends
    farm = Farm.objects.get(pk=job.farm.pk)
    if not farm.trial_passed_at:
        if trial and trial.is_active:
            return Wait("Waiting for the trial capture", seconds=2, is_brief=True)
        return Wait(
            f"Nothing is mounted in {farm} until a trial capture has passed. "
            "An admin starts one on the farm's page."
        )
    now = timezone.localtime()
    if job.is_background and (opens := next_opening(now, farm.captures_from, farm.captures_until)):
        seconds = min((opens - now).total_seconds(), LOOK_AGAIN_SECONDS)
        return Wait(f"Waiting for the capture hours, from {opens:%H:%M %Z}", seconds)
    return None


def wait_for_capture_server(server: Server) -> Wait | None:
    if server.captures:
        return None
    return Wait(
        f"None of the servers chosen to mount images answers, and {server} is not one of them. "
        "Bring one back, or have an admin choose another on the farm's page."
    )


def next_opening(now: datetime, first_hour: int, end_hour: int) -> datetime | None:
    """None within the hours, which may span midnight."""
    if (now.hour - first_hour) % 24 < ((end_hour - first_hour) % 24 or 24):
        return None
    opens = now.replace(hour=first_hour, minute=0, second=0, microsecond=0)
    return opens if opens > now else opens + timedelta(days=1)
