"""Finish for a job that could not clean up after itself, however long the server stays away."""

from portal.actions import attempts
from portal.errors import Problem
from portal.models import Job
from workers.remote.errors import RemoteError
from workers.run import Later, Run
from workers.steps.recovery import undo

LONGEST_PAUSE_SECONDS = 120


def main(run: Run) -> None:
    ended = run.subject(Job, "job")
    try:
        undo(run, ended)
    except (Problem, RemoteError) as error:
        run.log(str(error))
        raise Later(str(error), min(2 ** min(run.job.attempt, 8), LONGEST_PAUSE_SECONDS)) from None
    attempts.settle(run.job, ended)
