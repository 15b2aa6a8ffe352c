from portal.models import Snapshot
from portal.plans.repair.damage import address_of
from portal.queries.images import image_of
from workers.run import Run
from workers.steps.donor_files import keep_file


def main(run: Run) -> None:
    snapshot = run.subject(Snapshot, "snapshot")
    keep_file(run, snapshot, address_of(run.job.parameters["path"], image_of(snapshot)))
