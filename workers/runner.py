"""Runs one attempt at one job, and sees to it that it ends in a known state."""

import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from django.db import close_old_connections

from portal.actions import attempts
from portal.changes.site_rules import applying
from portal.errors import Problem
from portal.models import JobKind, JobState
from portal.queries.rules import site_rules
from workers.remote.errors import RemoteError
from workers.run import Cancelled, Later, Run
from workers.steps.recovery import undo

logger = logging.getLogger(__name__)
LONGEST_PAUSE_SECONDS = 120


def run_job(job_id: int) -> None:
    job = attempts.claim(job_id)
    if job is None:
        return
    job.step = ""
    run = Run(job)
    with suppress(attempts.Superseded), run.beating(), applying(site_rules):
        try:
            state, error = _outcome(run, _work)
            if job.kind == JobKind.CLEAN_UP and state != JobState.SUCCEEDED:
                attempts.log(job, error)  # it never gives up, as others wait for the locks
                raise Later(error, min(2 ** min(job.attempt, 8), LONGEST_PAUSE_SECONDS))
            _leave_nothing_behind(run)
            attempts.finish(job, state, error)
        except Later as later:
            attempts.postpone(job, str(later), later.seconds)
        except SystemExit, KeyboardInterrupt:
            attempts.give_up(job)
            raise


def _work(run: Run) -> None:
    if run.job.intent:
        _undo_own(run)  # an earlier attempt was lost
    import_module(f"workers.jobs.{JobKind(run.job.kind)}").main(run)


def _outcome(run: Run, work: Callable[[Run], None]) -> tuple[JobState, str]:
    try:
        work(run)
    except Cancelled:
        return JobState.CANCELLED, "It was cancelled."
    except (Problem, RemoteError) as error:
        return JobState.FAILED, str(error)
    except Later, attempts.Superseded:
        raise
    except Exception as error:
        # Its text stays in the worker's own log, as it could quote a secret from an image.
        logger.exception("%s failed", run.job)
        close_old_connections()
        return JobState.FAILED, (
            f"The portal met an error of its own ({type(error).__name__}). "
            f"Look for '{run.job}' in the worker's log, and report it."
        )
    return JobState.SUCCEEDED, ""


def _leave_nothing_behind(run: Run) -> None:
    """If this fails too, the intent stays, and a clean-up job takes over."""
    if run.job.intent:
        state, error = _outcome(run, _undo_own)
        if state != JobState.SUCCEEDED:
            attempts.log(run.job, f"Could not clean up yet, and will keep trying. {error}")


def _undo_own(run: Run) -> None:
    with run.uncancellable():
        undo(run, run.job)
    run.intend(**dict.fromkeys(run.job.intent))
