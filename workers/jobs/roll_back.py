from portal.actions.mirror_versions import override_change
from portal.models import Version
from workers.remote import pvs
from workers.run import Run
from workers.steps.farm import changing, ref


def main(run: Run) -> None:
    previous = run.subject(Version, "version")
    run.step(f"Setting the override to {previous}", until=1)
    with changing(run, override_change(previous)):
        pvs.set_override(run.server, ref(previous))
    if still_running := run.vdisk.devices.filter(running_version__gt=previous.number).count():
        run.log(f"{still_running:,} devices run a later version until they reboot.")
