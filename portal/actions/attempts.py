"""A worker's hold on a job. Each claim has a number, and every later write checks it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from portal.actions import jobs
from portal.actions.audit import writing
from portal.models import Job, JobKind, JobLock, JobState, LogLine
from portal.models.job_kinds import REPEATABLE
from portal.models.text import storable

MAX_TIMES_LOST = 3


class Superseded(Exception):
    """This attempt was given up for lost. It must write nothing more, here or on a server."""


@writing()
def claim(job_id: int) -> Job | None:
    """None for a message that came twice, too early, or while the job's locks are taken."""
    now = timezone.now()
    job = Job.objects.filter(pk=job_id, state=JobState.QUEUED).exclude(not_before__gt=now).first()
    if job is None:
        return None
    job.published_at = None
    if _take_locks(job, job.needs):
        job.state, job.attempt, job.heartbeat_at = JobState.RUNNING, job.attempt + 1, now
        job.started_at = job.started_at or now
    job.save()
    return job if job.state == JobState.RUNNING else None


@contextmanager
def holding(job: Job) -> Iterator[None]:
    """`writing`, for as long as this attempt is the job's own."""
    with writing():
        if not _if_held(job).exists():
            raise Superseded
        yield


def beat(job: Job) -> bool:
    """Say that the attempt is alive, and how far it is. True if it should stop."""
    alive = _if_held(job).update(
        heartbeat_at=timezone.now(), step=storable(job.step), progress=job.progress
    )
    if not alive:
        raise Superseded
    return _if_held(job).filter(cancel_requested=True).exists()


def log(job: Job, text: str) -> None:
    LogLine.objects.create(job=job, text=storable(text))


def intend(job: Job, **intent: str | None) -> None:
    """Record what is about to begin on a server; None says that it is settled."""
    with holding(job):
        job.intent = {name: value for name, value in (job.intent | intent).items() if value}
        job.save(update_fields=["intent"])


def lock(job: Job, name: str) -> bool:
    """False if it is taken. Either way, the job now waits for it when it is queued again."""
    with holding(job):
        job.needs = sorted({*job.needs, name})
        job.save(update_fields=["needs"])
        return _take_locks(job, [name])


def unlock(job: Job, name: str) -> None:
    with holding(job):
        job.locks.filter(name=name).delete()
        transaction.on_commit(jobs.dispatch)


def finish(job: Job, state: JobState, error: str = "") -> None:
    with holding(job):
        jobs.end(job, state, error)


def postpone(job: Job, why: str, seconds: float = 0) -> None:
    with holding(job):
        _queue_again(job, why, seconds)


def give_up(job: Job) -> None:
    """Its worker is stopping."""
    with holding(job):
        _lose(job)


def settle(cleaner: Job, job: Job) -> None:
    """A clean-up has seen that nothing of `job` remains on the server."""
    with holding(cleaner):
        Job.objects.filter(pk=job.pk).update(intent={})
        job.locks.all().delete()


def sweep() -> None:
    """Take jobs from silent workers, and publish again what the queue may have lost."""
    silent_since = timezone.now() - timedelta(seconds=settings.JOB_SILENCE_SECONDS)
    with writing():
        for job in Job.objects.filter(state=JobState.RUNNING, heartbeat_at__lt=silent_since):
            _lose(job)
    jobs.dispatch()


def _lose(job: Job) -> None:
    job.times_lost += 1
    job.save(update_fields=["times_lost"])
    may_repeat = job.kind in REPEATABLE and job.times_lost < MAX_TIMES_LOST
    if may_repeat or job.kind == JobKind.CLEAN_UP:
        log(job, "Its worker stopped. It only reads, so it starts again.")
        _queue_again(job, "Waiting to start again")
    else:
        error = "Its worker stopped. Once the portal has cleaned up, start it again."
        jobs.end(job, JobState.INTERRUPTED, error)


def _queue_again(job: Job, why: str, seconds: float = 0) -> None:
    job.state, job.step = JobState.QUEUED, storable(why)
    job.not_before = timezone.now() + timedelta(seconds=seconds)
    job.save(update_fields=["state", "step", "not_before"])
    if not job.intent:
        job.locks.all().delete()
    transaction.on_commit(jobs.dispatch)


def _if_held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=JobState.RUNNING)


def _take_locks(job: Job, names: list[str]) -> bool:
    if JobLock.objects.filter(name__in=names).exclude(job=job).exists():
        return False
    JobLock.objects.bulk_create([JobLock(name, job.pk) for name in names], ignore_conflicts=True)
    return True
