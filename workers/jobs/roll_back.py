from portal.actions.mirror_versions import override_change
from portal.models import Version
from portal.models.stores import Copy
from portal.queries.releases import standing_rollback
from workers.remote import pvs
from workers.run import Run
from workers.steps.assigning import roll_back_copy
from workers.steps.farm import changing, ref


def main(run: Run) -> None:
    if "copy" in run.job.parameters:
        roll_back_copy(run, run.subject(Copy, "copy"))
        return
    previous = run.subject(Version, "version")
    run.step(f"Setting the override to {previous}", until=1)
    with changing(run, override_change(previous)):
        pvs.set_override(run.server, ref(previous))
    if (rollback := standing_rollback(run.vdisk)) and (devices := list(rollback.still_running)):
        run.log(f"These run a later version until they reboot: {', '.join(map(str, devices))}.")
