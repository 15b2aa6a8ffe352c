from portal.models import Version
from workers.run import Run
from workers.steps.capturing import capture
from workers.steps.farm import refresh
from workers.steps.scanning import scan


def main(run: Run) -> None:
    version, deep = run.subject(Version, "version"), run.job.parameters["deep"]
    if version.snapshot and not deep and (version.snapshot_is_final or version.deleted_at):
        run.step(f"Scanning {version}", until=1)
        scan(run, version.snapshot)
    else:
        refresh(run, run.vdisk)
        capture(run, version, deep=deep)
