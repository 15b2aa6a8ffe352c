from portal.actions.farms import note_sync_failure
from portal.actions.onboarding import capture_missed
from portal.actions.stores import follow_sync
from portal.errors import Problem
from workers.remote.errors import RemoteError, SignInRefused
from workers.run import Run
from workers.steps.farm import refresh


def main(run: Run) -> None:
    run.step(f"Reading {run.farm}", until=1)
    try:
        refresh(run, None)
    except (Problem, RemoteError) as error:
        note_sync_failure(run.farm, str(error), isinstance(error, SignInRefused))
        raise
    with run.writing():
        capture_missed(run.farm)
        follow_sync(run.job, run.farm)
