"""Which images hold a change set. Their contents decide, so one redone by hand counts too."""

from portal.models import ChangeSet, Job, Presence, PromotionState, Snapshot
from portal.plans.model import Outcome, Source
from portal.plans.planner import make_plan
from portal.queries.images import image_of
from portal.queries.rollouts import rollout
from portal.queries.values import values_of
from workers.planners.changes import source_of
from workers.run import Later, Run

State = Presence.State


def main(run: Run) -> None:
    change_set = run.subject(ChangeSet, "change_set")
    if change_set.job and change_set.job.state in Job.ACTIVE:
        raise Later("Waiting for the change set's files", seconds=0.5)
    assert run.job.created_by
    source = source_of(change_set)
    snapshots = [it.snapshot for it in rollout(run.job.created_by, change_set) if it.snapshot]
    for done, snapshot in enumerate(snapshots, 1):
        run.step(f"Looking in {snapshot}", until=done / len(snapshots))
        state, reason = _presence(change_set, source, snapshot)
        with run.writing():
            change_set.presences.update_or_create(
                snapshot=snapshot, defaults={"state": state, "reason": reason}
            )


def _presence(change_set: ChangeSet, source: Source, snapshot: Snapshot) -> tuple[State, str]:
    absent, total = _absent(source, snapshot), len(source.picks)
    if len(absent) < total:  # else nothing shows that any of it is there
        absent = {id: it for id, it in absent.items() if it != Outcome.HELD_BACK}
    if not absent:
        return State.HAS, "Every change that can be carried is there."
    if set(absent.values()) <= {Outcome.BLOCKED, Outcome.HELD_BACK}:
        return State.UNKNOWN, "Part of it cannot be planned there. Plan it to see why."
    delivered = change_set.promotions.filter(
        vdisk__lineage=snapshot.version.vdisk.lineage_id,
        vdisk__environment=snapshot.version.vdisk.environment_id,
        state__in=[PromotionState.RELEASED, PromotionState.ROLLED_BACK],
    )
    promotion = delivered.order_by("pk").last()
    if not (promotion and promotion.verified):
        return State.LACKS, f"Changes that are not there: {len(absent):,} of {total:,}."
    if lost := absent.keys() - _absent(source, promotion.verified).keys():
        return State.LOST, f"Gone or changed since {promotion.version}: {len(lost):,} of {total:,}."
    return State.HAS, f"It is there, with its conflicts as {promotion} resolved them."


def _absent(source: Source, snapshot: Snapshot) -> dict[int, Outcome]:
    plan = make_plan([source], image_of(snapshot), values_of(snapshot.version.vdisk), {})
    return {id: it for id, it in plan.outcomes.items() if it != Outcome.ALREADY_THERE}
