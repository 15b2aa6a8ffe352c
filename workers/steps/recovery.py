"""Undoing what a job began on a server. Every part is safe to repeat."""

from portal.actions.mirror_versions import deletion
from portal.models import Access, Job, Promotion, Version
from portal.models.stores import Copy
from workers.remote import images, pvs
from workers.run import Run
from workers.steps.copying import remove_copy
from workers.steps.farm import changing, ref, refresh


def undo(run: Run, job: Job) -> None:
    """`job` is the run's own, or the ended one whose locks still stand."""
    run.step("Cleaning up")
    intent = dict(job.intent)
    if token := intent.get("token"):
        if server := run.farm.servers.filter(name=intent["server"]).first():
            images.clean_up(run.connect(server), token)
        else:
            run.log(f"{intent['server']} has left the farm. Detach any image that it still holds.")
    if "change" in intent or "unverified" in intent:
        refresh(run, run.vdisk)
    if "unverified" in intent:
        promotion = Promotion.objects.get(pk=intent["unverified"])
        if promotion.version and not promotion.verified:
            _discard_unless_touched(run, promotion.version)
    if "copy" in intent and not remove_copy(run, Copy.objects.get(pk=intent["copy"])):
        run.log("Someone has given the unfinished copy to a device, so it stays. Never boot it.")


def delete(run: Run, version: Version) -> None:
    run.log(f"Deleting {version}")
    with changing(run, deletion(version)):
        pvs.delete_version(run.server, ref(version))


def _discard_unless_touched(run: Run, version: Version) -> None:
    if version.booted_at or version.access != Access.MAINTENANCE:
        run.log(
            f"{version} may be half written, but someone has booted or released it, so it stays. "
            "Save what you need from it, then discard the promotion."
        )
    else:
        delete(run, version)
