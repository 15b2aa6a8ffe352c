"""What the portal knows of a farm's servers, and moving work between them."""

from django.db import transaction
from django.db.models import Q

from portal.actions.audit import record
from portal.actions.jobs import dispatch
from portal.models import Farm, Job, JobKind, JobState, Server
from portal.models.farms import MOUNT_LOCK
from portal.models.text import storable

BOUND_TO_A_SERVER = (JobKind.PREFLIGHT, JobKind.CONTROL_SERVICE)


def note_unreachable(farm: Farm, server_name: str, error: str) -> None:
    farm.servers.filter(name=server_name).update(problem=storable(error))


def note_answer(farm: Farm, server: Server) -> None:
    """Within `writing`. The server that answered last does the farm's work."""
    farm.servers.filter(pk=server.pk).exclude(problem="").update(problem="")
    before, farm.server = farm.server, server
    farm.save(update_fields=["server"])
    if before and before != server:
        record(None, "farm.work_moved", f"{server} took over from {before}", farm=farm.pk)
        for job in farm.jobs.filter(state=JobState.QUEUED):
            follow_server(job, server)
        wake_background_jobs(farm)


def follow_server(job: Job, server: Server) -> bool:
    """Within `writing`. True if the job was in line to mount elsewhere, and now is here."""
    others = {name for name in job.needs if name.startswith(MOUNT_LOCK)} - {server.mount_lock}
    if not others or job.intent or job.kind in BOUND_TO_A_SERVER:
        return False
    job.needs = sorted({*job.needs, server.mount_lock} - others)
    job.save(update_fields=["needs"])
    job.locks.filter(name__in=others).delete()
    return True


def wake_background_jobs(farm: Farm) -> None:
    waiting = farm.jobs.filter(~Q(not_before=None), state=JobState.QUEUED, is_background=True)
    waiting.update(not_before=None)
    transaction.on_commit(dispatch)
