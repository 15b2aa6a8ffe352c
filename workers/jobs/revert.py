from portal.actions.mirror_versions import access_change
from portal.models import Access
from workers.remote import pvs
from workers.run import Run
from workers.steps.capturing import final_snapshot
from workers.steps.farm import changing, ref
from workers.steps.versions import confirmed_version


def main(run: Run) -> None:
    version = confirmed_version(run)
    access = run.job.parameters["step"].removeprefix("revert-to-")
    if access == Access.MAINTENANCE and run.vdisk.lineage_id and not version.snapshot_is_final:
        final_snapshot(run, version)  # what devices ran is about to be written over
        confirmed_version(run)
    run.step(f"Reverting {version} to {access}", until=1)
    with changing(run, access_change(version, access)):
        pvs.revert_version(run.server, ref(version), access)
