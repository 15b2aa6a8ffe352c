"""The one capture that a farm must pass before anything else is mounted there."""

from portal.actions.onboarding import pass_trial
from portal.models import Version
from workers.run import Run
from workers.steps.capturing import capture
from workers.steps.farm import refresh


def main(run: Run) -> None:
    refresh(run, run.vdisk)
    capture(run, run.subject(Version, "version"))
    with run.writing():
        pass_trial(run.job, run.farm)
