from portal.actions.planning import record_step
from portal.changes.reader import Reader
from portal.models import Job, Promotion, Snapshot
from portal.plans.evidence import is_evident
from portal.plans.model import Evidence, Proof
from portal.queries.images import image_of


def steps_seen_in(snapshot: Snapshot | None) -> set[str]:
    """The ids of the manual steps of its version's promotion that it shows to be done."""
    promotion = snapshot.version.promotion if snapshot else None
    if not (snapshot and promotion and promotion.plan and promotion.plan.manual_steps):
        return set()
    image = Reader(image_of(snapshot))
    return {
        step["id"]
        for step in promotion.plan.manual_steps
        if is_evident(
            [Evidence(Proof(it["proof"]), it["name"], it["detail"]) for it in step["evidence"]],
            image,
        )
    }


def tick_from_evidence(job: Job, snapshot: Snapshot, seen: set[str], seen_before: set[str]) -> None:
    """Within `writing`. A step whose evidence has gone again loses its tick."""
    promotion = Promotion.objects.filter(version=snapshot.version_id).exclude(plan=None).first()
    if not (promotion and promotion.plan):
        return
    old = set(promotion.ticked_steps)
    new = old - seen_before | seen
    promotion.ticked_steps = sorted(new)
    promotion.save(update_fields=["ticked_steps"])
    for step in promotion.plan.manual_steps:
        if step["id"] in new - old:
            summary = f"{snapshot} shows that this manual step is done: {step['title']}"
            record_step(None, promotion, "step_ticked", summary, job=job.pk)
        elif step["id"] in old - new:
            summary = f"{snapshot} no longer shows that this manual step is done: {step['title']}"
            record_step(None, promotion, "step_unticked", summary, job=job.pk)
