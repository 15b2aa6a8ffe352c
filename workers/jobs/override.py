from portal.actions.mirror_versions import override_change
from workers.remote import pvs
from workers.run import Run
from workers.steps.farm import changing, ref
from workers.steps.versions import confirmed_version


def main(run: Run) -> None:
    version = confirmed_version(run)
    if version.is_override:
        run.step("Clearing the override", until=1)
        with changing(run, override_change(None)):
            pvs.clear_override(run.server, run.vdisk.pvs_id)
    else:
        run.step(f"Setting the override to {version}", until=1)
        with changing(run, override_change(version)):
            pvs.set_override(run.server, ref(version))
