"""Runs one attempt at one job, and sees to it that it ends in a known state."""

import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from django.db import close_old_connections

from portal.actions import attempts
from portal.errors import Problem
from portal.models import JobKind, JobState
from workers.remote.errors import RemoteError
from workers.run import Cancelled, Later, Run
from workers.steps.recovery import undo

logger = logging.getLogger(__name__)
JOBS: dict[str, Callable[[Run], None]] = {
    kind: import_module(f"workers.jobs.{kind}").main for kind in JobKind
}


def run_job(job_id: int) -> None:
    job = attempts.claim(job_id)
    if job is None:
        return
    job.step = ""
    run = Run(job)
    with suppress(attempts.Superseded), run.beating():
        try:
            state, error = _attempt(run)
            _leave_nothing_behind(run)
            attempts.finish(job, state, error)
        except Later as later:
            attempts.postpone(job, str(later), later.seconds)
        except (SystemExit, KeyboardInterrupt):
            attempts.give_up(job)
            raise


def _attempt(run: Run) -> tuple[JobState, str]:
    try:
        if run.job.intent:
            _undo_own(run)  # an earlier attempt was lost
        JOBS[run.job.kind](run)
    except Cancelled:
        return JobState.CANCELLED, "It was cancelled."
    except (Problem, RemoteError) as error:
        return JobState.FAILED, str(error)
    except (Later, attempts.Superseded):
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
        try:
            _undo_own(run)
        except (Problem, RemoteError) as error:
            attempts.log(run.job, f"Could not clean up yet, and will keep trying. {error}")


def _undo_own(run: Run) -> None:
    with run.uncancellable():
        undo(run, run.job)
    run.intend(**dict.fromkeys(run.job.intent))
