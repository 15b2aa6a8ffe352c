from workers.run import Run
from workers.steps.capturing import final_snapshot
from workers.steps.recovery import delete
from workers.steps.versions import confirmed_version


def main(run: Run) -> None:
    version = confirmed_version(run)
    if version.is_merged_away:
        # Those above it cannot be mounted once it is gone.
        for replaced in run.vdisk.live_versions().filter(is_merged_away=True):
            final_snapshot(run, replaced)
    run.step(f"Deleting {version}", until=1)
    delete(run, version)
