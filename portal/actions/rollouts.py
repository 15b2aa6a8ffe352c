from collections.abc import Sequence

from portal.actions.audit import writing
from portal.actions.jobs import enqueue
from portal.actions.promotions import create_promotion
from portal.errors import Invalid
from portal.models import ChangeSet, Job, JobKind, Promotion, User, VDisk
from portal.queries.rollouts import check_under_way


@writing()
def roll_out(
    actor: User, change_sets: Sequence[ChangeSet], vdisks: Sequence[VDisk], keeps_rolled_back: bool
) -> list[tuple[Promotion, Job]]:
    """A promotion for each vDisk, or none at all."""
    if not vdisks:
        raise Invalid("There is no target. Choose at least one vDisk.")
    return [
        create_promotion(actor, change_sets, vdisk, keeps_rolled_back)
        for vdisk in dict.fromkeys(vdisks)
    ]


@writing()
def check_rollout(actor: User, change_set: ChangeSet) -> Job:
    """It only works out what stored snapshots say, so any role may ask."""
    vdisk, title = change_set.comparison.after.version.vdisk, f"Look for “{change_set}”"
    return check_under_way(change_set) or enqueue(
        actor, JobKind.CHECK_ROLLOUT, title, vdisk, change_set=change_set.pk
    )
