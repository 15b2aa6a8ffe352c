from portal.actions.audit import record, writing
from portal.actions.checks import save_valid
from portal.actions.jobs import enqueue
from portal.errors import Invalid
from portal.models import ChangeSet, Comparison, Job, JobKind, Role, User
from portal.queries.changes import require_ready
from portal.queries.lookup import require_role
from portal.queries.picks import Selection, picked_by


@writing()
def create_change_set(
    actor: User,
    title: str,
    comparison: Comparison,
    take: Selection | None = None,
    leave: Selection | None = None,
) -> tuple[ChangeSet, Job]:
    """Without `take`, it takes every change of class carry."""
    require_role(actor, Role.OPERATOR, "make a change set")
    require_ready(comparison)
    picked = picked_by(comparison, take, leave or Selection())
    if not picked:
        raise Invalid("There is nothing to carry. Pick a change, or compare other versions.")
    change_set = ChangeSet(
        title=title.strip(), comparison=comparison, picked=picked, created_by=actor
    )
    save_valid(change_set)
    job = freeze(actor, change_set)
    record(
        actor,
        "change_set.created",
        f"Picked {len(change_set.picked):,} changes from {comparison} as “{change_set}”",
        comparison.after.version.vdisk.lineage_id,
        change_set=change_set.pk,
        comparison=comparison.pk,
    )
    return change_set, job


def freeze(actor: User | None, change_set: ChangeSet) -> Job:
    vdisk, title = change_set.comparison.after.version.vdisk, f"Store the files of “{change_set}”"
    change_set.job = enqueue(actor, JobKind.FREEZE, title, vdisk, change_set=change_set.pk)
    change_set.save(update_fields=["job"])
    return change_set.job
