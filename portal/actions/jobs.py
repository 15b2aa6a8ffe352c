"""Asking for jobs, and sending to the queue those that can run."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from kombu.exceptions import OperationalError

from portal import broker
from portal.actions.audit import record, writing
from portal.errors import Refused
from portal.models import (
    Farm,
    Job,
    JobKind,
    JobLock,
    JobState,
    Promotion,
    PromotionState,
    Role,
    User,
    VDisk,
)
from portal.models.text import spell_time, storable
from portal.queries.lookup import require_role

logger = logging.getLogger(__name__)
PUBLISH_AGAIN_AFTER = timedelta(seconds=10)


def enqueue(
    actor: User | None,
    kind: JobKind,
    title: str,
    on: Farm | VDisk | None,
    *,
    needs: Sequence[str] = (),
    is_background: bool = False,
    not_before: datetime | None = None,
    **parameters: object,
) -> Job:
    job = Job.objects.create(
        kind=kind,
        title=title,
        parameters=parameters,
        farm=on.farm if isinstance(on, VDisk) else on,
        vdisk=on if isinstance(on, VDisk) else None,
        created_by=actor,
        needs=list(needs),
        is_background=is_background,
        not_before=not_before,
        step=f"Scheduled for {spell_time(not_before)}" if not_before else "",
    )
    transaction.on_commit(dispatch)
    return job


def dispatch() -> None:
    """Publish each queued job whose locks are free, the first in line for each lock."""
    now = timezone.now()
    holders = dict(JobLock.objects.values_list("name", "job"))
    due = Job.objects.filter(Q(not_before=None) | Q(not_before__lte=now), state=JobState.QUEUED)
    for job in due.order_by("is_background", "pk").only("kind", "needs", "published_at"):
        can_run = all(holders.get(name, job.pk) == job.pk for name in job.needs)
        for name in job.needs if can_run else ():
            holders[name] = job.pk
        if can_run and (not job.published_at or job.published_at < now - PUBLISH_AGAIN_AFTER):
            Job.objects.filter(pk=job.pk).update(published_at=now)
            queue = broker.URGENT_QUEUE if job.kind == JobKind.ROLL_BACK else broker.JOBS_QUEUE
            try:
                broker.app.send_task(broker.RUN_JOB, [job.pk], queue=queue)
            except OperationalError as error:
                logger.warning("Redis is unreachable, so jobs wait: %s", error)
                return


@writing()
def cancel(actor: User, job: Job) -> None:
    require_role(actor, Role.OPERATOR, "cancel a job")
    job.refresh_from_db()
    if job.kind in (JobKind.ROLL_BACK, JobKind.CLEAN_UP):
        raise Refused("A rollback or a clean-up cannot be cancelled. Let it finish.")
    if not job.is_active:
        raise Refused(f"This job has already ended ({job.state}). There is nothing to cancel.")
    job.cancel_requested = True
    job.save(update_fields=["cancel_requested"])
    record_about(job, actor, "job.cancel_requested", f"Cancelled: {job.title}")
    if job.state == JobState.QUEUED:
        end(job, JobState.CANCELLED, "It was cancelled before it started.")


def end(job: Job, state: JobState, error: str = "") -> None:
    """Within `writing`. A job that left something on a server keeps its locks for the clean-up."""
    job.state, job.error, job.ended_at = state, storable(error), timezone.now()
    if state == JobState.SUCCEEDED:
        job.progress, job.step = 1, ""
    job.save(update_fields=["state", "error", "ended_at", "progress", "step"])
    if job.intent:
        on = job.vdisk or job.farm
        assert on
        enqueue(None, JobKind.CLEAN_UP, f"Clean up after {job}", on, job=job.pk)
    else:
        job.locks.all().delete()
    if state != JobState.SUCCEEDED:
        unfinished = [PromotionState.PLANNING, PromotionState.APPLYING]
        Promotion.objects.filter(job=job, state__in=unfinished).update(
            state=PromotionState.FAILED, failure=job.error
        )
        if job.created_by_id and state != JobState.CANCELLED:
            record_about(job, None, f"job.{state}", f"{job.title}: {state}. {job.error}")
    transaction.on_commit(dispatch)


def record_about(job: Job, actor: User | None, action: str, summary: str) -> None:
    lineage_id = job.vdisk.lineage_id if job.vdisk else None
    record(
        actor, action, summary, lineage_id, job=job.pk, promotion=job.parameters.get("promotion")
    )
