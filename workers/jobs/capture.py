from portal.models import Version
from workers.run import Run
from workers.steps.capturing import capture
from workers.steps.farm import refresh


def main(run: Run) -> None:
    run.need(run.farm.mount_lock)
    version = run.subject(Version, "version")
    if run.job.is_background and (version.snapshot_is_final or version.deleted_at):
        return
    refresh(run, run.vdisk)
    capture(run, version)
