"""Branching a new lineage from a version, by copying it within its own environment."""

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed, save_valid, validating
from portal.actions.copies import copyable_snapshot, free_name
from portal.actions.jobs import enqueue
from portal.errors import Invalid, Refused
from portal.models import Access, Job, JobKind, Lineage, Role, Store, User, Value, Version
from portal.models.stores import Copy
from portal.queries.lookup import require_role


@writing()
def branch(actor: User, version: Version, lineage: str, name: str, store: Store | None) -> Job:
    """`name` is the new vDisk's. `lineage` may name a branch that lacks this environment."""
    require_role(actor, Role.ADMIN, "branch a lineage")
    vdisk = version.vdisk
    require_changes_allowed(vdisk.farm)
    check_branchable(version)
    source, store = copyable_snapshot(version), store or vdisk.store
    if store is None or store.farm != vdisk.farm:
        raise Invalid(f"store: Choose a store of {vdisk.farm}.")
    lineage = _lineage_for(version, lineage.strip()).name
    copy = Copy.objects.create(source=source, store=store.name, name=free_name(name.strip(), store))
    job = enqueue(
        actor,
        JobKind.BRANCH,
        f"Branch {lineage} from {version}",
        vdisk,
        needs=[vdisk.lock, vdisk.farm.mount_lock],
        copy=copy.pk,
        lineage=lineage,
    )
    summary = f"Asked to branch {lineage} from {version}"
    record(actor, "lineage.branch_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


def check_branchable(version: Version) -> None:
    """A branch starts in production, so its source must have got there, and stood."""
    version.refresh_from_db()
    vdisk = version.vdisk
    if vdisk.lineage is None:
        raise Refused(f"{vdisk} is in no lineage. Add it to one first.")
    if version.access != Access.PRODUCTION or version.is_pending:
        raise Refused(f"{version} is not in production, and a branch would be. Release it first.")
    if not vdisk.is_protected:
        return
    if version.is_rolled_back:
        raise Refused(f"{version} was rolled back. Branch from a version that stood.")
    if version.flags.filter(reviewed_by=None).exists():
        raise Refused(f"{version} was released without an approval. Have it reviewed first.")


def adopt_branch(job: Job, copy: Copy) -> None:
    """Within `writing`."""
    source, vdisk = copy.source.version, copy.vdisk
    assert vdisk
    lineage = _lineage_for(source, job.parameters["lineage"])
    save_valid(lineage)
    vdisk.lineage, vdisk.environment = lineage, source.vdisk.environment
    vdisk.save(update_fields=["lineage", "environment"])
    # The image holds its source's values, so the branch needs that lineage's own.
    for value in Value.objects.filter(lineage=source.vdisk.lineage):
        Value.objects.get_or_create(
            {"text": value.text}, lineage=lineage, environment=value.environment, name=value.name
        )
    summary = f"Branched {lineage} from {source}: {vdisk} in {vdisk.environment}"
    for each in (lineage.pk, source.vdisk.lineage_id):
        record(job.created_by, "lineage.branched", summary, each, job=job.pk)


def _lineage_for(version: Version, name: str) -> Lineage:
    lineage = Lineage.objects.filter(name=name).first()
    if lineage is None:
        lineage = Lineage(name=name, branched_from=version)
        try:
            with validating():
                lineage.full_clean()
        except Invalid as problem:
            raise Invalid(str(problem).replace("name:", "lineage:", 1)) from None
        return lineage
    origin = lineage.branched_from
    is_sibling = origin is not None and origin.vdisk.lineage == version.vdisk.lineage
    if not is_sibling or lineage.vdisks.filter(environment=version.vdisk.environment).exists():
        raise Refused(f"lineage: There is a lineage named {name} already. Choose another name.")
    return lineage
