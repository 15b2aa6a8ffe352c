from portal.actions.stores import require_replicating
from portal.errors import Refused
from workers.run import Run
from workers.steps.farm import refresh
from workers.steps.replicating import replicate


def main(run: Run) -> None:
    run.step(f"Reading {run.vdisk}", until=0.05)
    refresh(run, run.vdisk)
    require_replicating(run.vdisk)
    if problems := replicate(run):
        raise Refused(" ".join(problems))
