from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed, require_live
from portal.actions.jobs import enqueue
from portal.errors import Invalid, Refused
from portal.models import Job, JobKind, Promotion, Role, User, VDisk, Version
from portal.queries.lookup import require_role
from portal.queries.version_steps import Step, step_for

MAX_DESCRIPTION = 200  # PVS takes 250 characters, and the job's marker needs some


@writing()
def create_version(actor: User, vdisk: VDisk, description: str) -> Job:
    require_role(actor, Role.OPERATOR, "create a version")
    require_changes_allowed(vdisk.farm)
    _check_description(description)
    title = f"Create a maintenance version of {vdisk}"
    job = enqueue(
        actor, JobKind.NEW_VERSION, title, vdisk, needs=[vdisk.lock], description=description
    )
    summary = f"Asked for a maintenance version of {vdisk}"
    record(actor, "version.creation_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


@writing()
def describe_version(actor: User, version: Version, description: str) -> Job:
    require_role(actor, Role.OPERATOR, "describe a version")
    vdisk = version.vdisk
    require_changes_allowed(vdisk.farm)
    require_live(version)
    _check_description(description)
    if version.promotion and version.promotion.state in Promotion.OPEN:
        raise Refused(
            f"{version} belongs to {version.promotion}, and its description tells console users "
            "so. Describe it once it is released."
        )
    job = enqueue(
        actor,
        JobKind.DESCRIBE,
        f"Describe {version}",
        vdisk,
        needs=[vdisk.lock],
        version=version.pk,
        description=description,
    )
    summary = f"Asked to describe {version}"
    record(actor, "version.description_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


@writing()
def take_step(actor: User, version: Version, name: str, confirmed: list[str] | None) -> Job:
    """`confirmed` repeats the step's effects, as they were shown to the actor."""
    version.refresh_from_db()
    vdisk, step = version.vdisk, step_for(version, name)
    require_role(actor, step.role, f"do this to a version of {vdisk}")
    require_changes_allowed(vdisk.farm)
    check_step(step, confirmed)
    title = f"{version}: {step.title}"
    job = enqueue(
        actor,
        step.kind,
        title,
        vdisk,
        needs=[vdisk.lock],
        version=version.pk,
        step=name,
        effects=confirmed,
    )
    summary = f"{title}. Confirmed: {' '.join(step.effects)}"
    record(actor, f"version.{name}_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


def check_step(step: Step, confirmed: list[str] | None) -> None:
    if step.refusal:
        raise Refused(step.refusal)
    if confirmed != step.effects:
        why = "This needs confirming" if confirmed is None else "Its effects have changed"
        raise Refused(f"{why}. {' '.join(step.effects)} Confirm these effects to go ahead.")


def _check_description(text: str) -> None:
    if len(text.encode("utf-16-le")) // 2 > MAX_DESCRIPTION:  # as Windows counts
        raise Invalid(f"description: Shorten it to {MAX_DESCRIPTION} characters.")
