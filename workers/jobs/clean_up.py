"""Finish for a job that could not clean up after itself. The runner retries it without end."""

from portal.actions import attempts
from portal.models import Job
from workers.run import Run
from workers.steps.recovery import undo


def main(run: Run) -> None:
    ended = run.subject(Job, "job")
    undo(run, ended)
    attempts.settle(run.job, ended)
