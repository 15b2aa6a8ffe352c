"""What people do to a promotion, up to its release."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from portal.actions.audit import writing
from portal.actions.checks import (
    overrides_for,
    require_changes_allowed,
    require_reason,
    spell_overrides,
)
from portal.actions.jobs import enqueue
from portal.actions.planning import record_step, start_planning
from portal.errors import Invalid, NotFound, Refused
from portal.models import (
    ChangeSet,
    Job,
    JobKind,
    Plan,
    Promotion,
    PromotionKind,
    PromotionState,
    Role,
    Snapshot,
    User,
    VDisk,
)
from portal.plans.model import Choice, Resolution
from portal.queries.gates.approve import approve_gates
from portal.queries.gates.gate import require
from portal.queries.gates.promotion import gates_before_apply
from portal.queries.lookup import require_role
from portal.queries.releases import releases_under_way

NEXT_STEP = {
    PromotionState.PLANNING: "Wait for its plan.",
    PromotionState.PLANNED: "It needs an approval.",
    PromotionState.APPROVED: "It needs to be applied.",
    PromotionState.APPLYING: "Wait for its job, or cancel that.",
    PromotionState.VERIFIED: "Release or discard it.",
    PromotionState.FAILED: "Plan or apply it again, or discard it.",
}


@writing()
def create_promotion(
    actor: User, change_sets: Sequence[ChangeSet], vdisk: VDisk, keeps_rolled_back: bool
) -> tuple[Promotion, Job]:
    require_role(actor, Role.OPERATOR, "plan a promotion")
    if not change_sets:
        raise Invalid("A promotion needs a change set. Choose at least one.")
    for end in (vdisk, *(item.comparison.after.version.vdisk for item in change_sets)):
        if end.environment is None:
            raise Refused(f"{end} is in no environment, so it has no values. Add it to a lineage.")
    title = ", ".join(dict.fromkeys(change_set.title for change_set in change_sets))
    promotion = propose(actor, PromotionKind.CHANGES, title, vdisk, keeps_rolled_back)
    promotion.change_sets.set(change_sets)
    promotion.editors.add(*(change_set.created_by for change_set in change_sets))
    return promotion, start_planning(actor, promotion)


def propose(
    actor: User, kind: PromotionKind, title: str, vdisk: VDisk, keeps_rolled_back: bool = False
) -> Promotion:
    """Within `writing`. The caller adds what its kind is planned from, then starts planning."""
    promotion = Promotion.objects.create(
        kind=kind, title=title, vdisk=vdisk, keeps_rolled_back=keeps_rolled_back, created_by=actor
    )
    promotion.editors.add(actor)
    kept = ", keeping what was rolled back" * keeps_rolled_back
    record_step(actor, promotion, "created", f"Proposed “{title}” for {vdisk}{kept}")
    return promotion


@writing()
def plan_again(actor: User, promotion: Promotion) -> Job:
    require_role(actor, Role.OPERATOR, "plan a promotion")
    require_unapplied(promotion, "planned again")
    record_step(actor, promotion, "replanned", f"Asked to plan “{promotion.title}” again")
    return start_planning(actor, promotion)


@writing()
def resolve(actor: User, promotion: Promotion, resolutions: Mapping[str, Resolution]) -> Job:
    require_role(actor, Role.OPERATOR, "resolve a conflict")
    require_unapplied(promotion, "edited")
    conflicts = {conflict["id"]: conflict for conflict in plan_of(promotion).conflicts}
    if not resolutions:
        raise Invalid("No conflict was resolved. Choose a side for at least one.")
    for id, resolution in resolutions.items():
        if id not in conflicts:
            raise NotFound(f"The plan has no conflict {id}. Read the plan again.")
        path, choices = conflicts[id]["path"], conflicts[id]["choices"]
        if resolution.choice not in choices:
            raise Invalid(f"The conflict at {path} takes only {' or '.join(choices)}. Choose one.")
        side = "a typed value" if resolution.choice == Choice.TYPED else resolution.choice
        record_step(actor, promotion, "resolved", f"Resolved the conflict at {path} with {side}")
    chosen = {id: asdict(resolution) for id, resolution in resolutions.items()}
    promotion.resolutions = json.dumps(json.loads(promotion.resolutions) | chosen)
    promotion.editors.add(actor)
    return start_planning(actor, promotion)


@writing()
def waive(actor: User, promotion: Promotion, leftover_id: str, reason: str) -> None:
    require_role(actor, Role.APPROVER, "waive a leftover")
    require_unapplied(promotion, "edited")
    leftover = next((it for it in plan_of(promotion).leftovers if it["id"] == leftover_id), None)
    if leftover is None:
        raise NotFound(f"The plan has no leftover {leftover_id}. Read the plan again.")
    promotion.waivers[leftover_id] = require_reason(reason, "waiving a leftover")
    promotion.save()
    summary = f"Waived the leftover {leftover['value_name']} at {leftover['path']} ({reason})"
    record_step(actor, promotion, "waived", summary)


@writing()
def approve(actor: User, promotion: Promotion, digest: str, overrides: Mapping[str, str]) -> None:
    require_role(actor, Role.APPROVER, "approve a plan")
    require_state(promotion, [PromotionState.PLANNED, PromotionState.APPROVED], "approved")
    plan = plan_of(promotion)
    if digest != plan.digest:
        raise Refused("That digest is not this plan's, which may have changed. Review it again.")
    overrides = overrides_for(approve_gates(promotion, plan, actor, {}), overrides)
    require(approve_gates(promotion, plan, actor, overrides))
    promotion.state, promotion.overrides = PromotionState.APPROVED, overrides
    promotion.approved_by, promotion.approved_digest = actor, digest
    promotion.save()
    summary = f"Approved “{promotion.title}”{spell_overrides(overrides)}"
    record_step(actor, promotion, "approved", summary, digest=digest)


@writing()
def apply(actor: User, promotion: Promotion) -> Job:
    require_role(actor, Role.OPERATOR, "apply a plan")
    require_unapplied(promotion, "applied")
    plan, vdisk = plan_of(promotion), promotion.vdisk
    require_changes_allowed(vdisk.farm)
    require(gates_before_apply(promotion))
    is_copy = promotion.kind == PromotionKind.COPY
    if not (plan.operation_count or plan.manual_steps or plan.loads or is_copy):
        raise Refused(f"{vdisk} already has all of this. Discard the promotion.")
    promotion.job = enqueue(
        actor,
        JobKind.APPLY,
        f"Apply {promotion}: {promotion.title}",
        vdisk,
        needs=[vdisk.lock, vdisk.farm.mount_lock],
        promotion=promotion.pk,
    )
    promotion.state, promotion.failure = PromotionState.APPLYING, ""
    promotion.save()
    summary = f"Began to apply “{promotion.title}” to {vdisk}"
    record_step(actor, promotion, "applied", summary, digest=plan.digest, job=promotion.job.pk)
    return promotion.job


def mark_verified(job: Job, promotion: Promotion, snapshot: Snapshot) -> None:
    promotion.refresh_from_db()
    promotion.state, promotion.verified = PromotionState.VERIFIED, snapshot
    promotion.save()
    summary = f"Verified {snapshot}: it holds the plan's changes and nothing else"
    record_step(job.created_by, promotion, "verified", summary, version=snapshot.version_id)


@writing()
def tick_step(actor: User, promotion: Promotion, step_id: str) -> None:
    require_role(actor, Role.OPERATOR, "tick a manual step")
    require_state(promotion, [PromotionState.VERIFIED], "ticked off")
    step = next((it for it in plan_of(promotion).manual_steps if it["id"] == step_id), None)
    if step is None:
        raise NotFound(f"The plan has no manual step {step_id}. Read the plan again.")
    promotion.ticked_steps = sorted({*promotion.ticked_steps, step_id})
    promotion.save()
    record_step(actor, promotion, "step_ticked", f"Ticked the manual step: {step['title']}")


@writing()
def discard(actor: User, promotion: Promotion) -> Job:
    """Its version, if it has one, is deleted with all that was done in it by hand."""
    require_role(actor, Role.OPERATOR, "discard a promotion")
    require_state(promotion, [*Promotion.UNAPPLIED, PromotionState.VERIFIED], "discarded")
    vdisk = promotion.vdisk
    if promotion.version:
        require_changes_allowed(vdisk.farm)
        if release := releases_under_way(promotion.version).first():
            raise Refused(f"{release} is to release {promotion.version}. Cancel that first.")
    title = f"Discard {promotion}: {promotion.title}"
    job = enqueue(actor, JobKind.DISCARD, title, vdisk, needs=[vdisk.lock], promotion=promotion.pk)
    promotion.job = job
    if promotion.state == PromotionState.PLANNING:  # its plan will be ignored
        promotion.state, promotion.failure = PromotionState.FAILED, "It is being discarded."
    promotion.save()
    record_step(actor, promotion, "discard_requested", f"Asked to discard “{promotion.title}”")
    return job


def mark_discarded(job: Job, promotion: Promotion) -> None:
    require_state(promotion, Promotion.UNAPPLIED, "discarded")
    promotion.state, promotion.failure = PromotionState.DISCARDED, ""
    promotion.save()
    record_step(job.created_by, promotion, "discarded", f"Discarded “{promotion.title}”")


def require_state(promotion: Promotion, states: Sequence[str], participle: str) -> None:
    promotion.refresh_from_db()
    if promotion.state not in states:
        next_step = NEXT_STEP.get(PromotionState(promotion.state), "Make a new promotion.")
        raise Refused(
            f"This promotion is {promotion.get_state_display().lower()}, "
            f"so it cannot be {participle}. {next_step}"
        )


def require_unapplied(promotion: Promotion, participle: str) -> None:
    require_state(promotion, Promotion.UNAPPLIED, participle)
    if promotion.job and promotion.job.kind == JobKind.DISCARD and promotion.job.is_active:
        raise Refused("This promotion is being discarded. Make a new one.")
    if promotion.version:
        raise Refused(
            f"{promotion.version} remains from the last attempt. Wait for the clean-up to delete "
            "it, or discard this promotion."
        )


def plan_of(promotion: Promotion) -> Plan:
    if promotion.plan is None:
        raise Refused("This promotion has no plan now. Wait for its job, or plan it again.")
    return promotion.plan
