from workers.run import Run
from workers.steps.farm import new_version, refresh


def main(run: Run) -> None:
    run.step(f"Reading {run.vdisk}")
    refresh(run, run.vdisk)
    run.step("Creating a maintenance version", until=1)
    run.log(f"Created {new_version(run, run.job.parameters['description'])}")
