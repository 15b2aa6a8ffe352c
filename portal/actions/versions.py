from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.jobs import enqueue
from portal.errors import Invalid
from portal.models import Job, JobKind, Role, User, VDisk
from portal.queries.lookup import require_role

MAX_DESCRIPTION = 200  # PVS takes 250 characters, and the job's marker needs some


@writing()
def create_version(actor: User, vdisk: VDisk, description: str) -> Job:
    require_role(actor, Role.OPERATOR, "create a version")
    require_changes_allowed(vdisk.farm)
    if len(description) > MAX_DESCRIPTION:
        raise Invalid(f"description: Shorten it to {MAX_DESCRIPTION} characters.")
    title = f"Create a maintenance version of {vdisk}"
    job = enqueue(
        actor, JobKind.NEW_VERSION, title, vdisk, needs=[vdisk.lock], description=description
    )
    summary = f"Asked for a maintenance version of {vdisk}"
    record(actor, "version.creation_requested", summary, vdisk.lineage_id, job=job.pk)
    return job
