"""Starting to plan, and keeping what came of it."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict

from django.db import transaction

from portal.actions.audit import record
from portal.actions.bulk import copy_rows, update_rows
from portal.actions.change_sets import freeze
from portal.actions.jobs import enqueue
from portal.actions.store import store_bytes
from portal.changes.masking import MASK, show, show_name
from portal.changes.model import Change, FileState, Op
from portal.changes.site_rules import in_force
from portal.models import (
    Blob,
    Job,
    JobKind,
    JobState,
    OperationRow,
    Plan,
    Promotion,
    PromotionState,
    Snapshot,
    User,
    VDisk,
    Version,
)
from portal.models.text import storable
from portal.plans import model
from portal.plans.codec import pack_operations
from portal.queries.gates.apply import Application, target
from portal.queries.gates.gate import GateState
from portal.queries.images import operations_of
from portal.queries.rules import address_of

WAITING = (PromotionState.PLANNING, PromotionState.PLANNED, PromotionState.APPROVED)


def start_planning(actor: User | None, promotion: Promotion) -> Job:
    """Within `writing`. The old plan goes at once, so that nobody acts on it meanwhile."""
    for unfrozen in promotion.change_sets.exclude(job__state__in=[*Job.ACTIVE, JobState.SUCCEEDED]):
        freeze(actor, unfrozen)
    vdisk, title = promotion.vdisk, f"Plan {promotion}: {promotion.title}"
    promotion.job = enqueue(
        actor, JobKind.PLAN, title, vdisk, needs=[vdisk.lock], promotion=promotion.pk
    )
    promotion.state, promotion.plan, promotion.failure = PromotionState.PLANNING, None, ""
    promotion.save()
    return promotion.job


def replan_stale(vdisk: VDisk) -> None:
    for promotion in vdisk.promotions.filter(state__in=WAITING):
        if promotion.plan and target(Application(promotion, promotion.plan))[0] != GateState.PASSED:
            start_planning(None, promotion)


def replan_all() -> None:
    """Values or rules changed, so every plan that could still be applied is out of date."""
    for promotion in Promotion.objects.filter(state__in=WAITING):
        start_planning(None, promotion)
    Promotion.objects.filter(state=PromotionState.FAILED, version=None).update(plan=None)
    # If its job fails, or has not begun, that plan must not be applied after all.
    Promotion.objects.filter(state=PromotionState.APPLYING).update(approved_digest="")


def store_plan(
    planned: model.Plan,
    target: Snapshot,
    override: Version | None,
    healed_hives: Mapping[str, Blob],
    loads: Mapping[str, Mapping[str, str]],
    effects: Mapping[str, object],
) -> Plan:
    """It may be large, so this runs outside `writing`. It counts once it is adopted."""
    for content in planned.new_contents.values():
        store_bytes(content)
    blob = store_bytes(pack_operations(planned.operations))
    outcomes = defaultdict(list)
    for id, outcome in planned.outcomes.items():
        outcomes[outcome.value].append(id)
    lists = {
        name: storable([asdict(item) for item in getattr(planned, name)])
        for name in ("conflicts", "leftovers", "obstacles", "manual_steps")
    }
    written = [operation.after for operation in planned.operations]
    with transaction.atomic():
        plan = Plan.objects.create(
            target=target,
            override=override,
            healed_hives={name: blob.id.hex() for name, blob in healed_hives.items()},
            packed_loads=json.dumps(loads),
            effects=storable(effects),
            digest=planned.digest,
            blob=blob,
            operation_count=len(planned.operations),
            bytes_written=sum(state.size for state in written if isinstance(state, FileState)),
            warnings=storable(list(planned.warnings)),
            outcomes=outcomes,
            **lists,
        )
        copy_rows(
            OperationRow,
            (
                {**_shown(operation), "plan_id": plan.pk, "is_rewritten": at in planned.rewritten}
                for at, operation in enumerate(planned.operations)
            ),
        )
    return plan


def mask_again(plan: Plan) -> None:
    """Show a stored plan as the rules now would. A conflict's sides cannot be unmasked."""
    ids = plan.operations.order_by("pk").values_list("pk", flat=True)
    update_rows(OperationRow, dict(zip(ids, map(_shown, operations_of(plan)), strict=True)))
    for conflict in plan.conflicts:
        if in_force().is_secret(address_of(conflict["path"], conflict["name"])):
            conflict |= {side: MASK for side in ("base", "ours", "theirs") if conflict[side]}
    plan.save(update_fields=["conflicts"])


def adopt_plan(job: Job, promotion: Promotion, plan: Plan) -> None:
    promotion.refresh_from_db()
    if promotion.job != job or promotion.state != PromotionState.PLANNING:
        return  # edited or discarded meanwhile
    summary = (
        f"Planned “{promotion.title}” on {plan.target}: {plan.operation_count:,} operations, "
        f"{len(plan.conflicts):,} conflicts, {len(plan.leftovers):,} leftovers"
    )
    if promotion.approved_digest == plan.digest:
        promotion.state = PromotionState.APPROVED
        summary += ". The digest is the same, so the approval stands"
    else:
        summary += ". The plan changed, so its approval is void" * bool(promotion.approved_digest)
        promotion.state, promotion.overrides = PromotionState.PLANNED, {}
        promotion.approved_by, promotion.approved_digest = None, ""
    promotion.plan = plan
    promotion.save()
    record_step(job.created_by, promotion, "planned", summary, digest=plan.digest, plan=plan.pk)


def record_step(
    actor: User | None, promotion: Promotion, step: str, summary: str, **refs: int | str | None
) -> None:
    lineage_id = promotion.vdisk.lineage_id
    record(actor, f"promotion.{step}", summary, lineage_id, promotion=promotion.pk, **refs)


def _shown(operation: model.Operation) -> dict[str, object]:
    kind, address, before, after = (
        operation.kind,
        operation.address,
        operation.before,
        operation.after,
    )
    op = Op.ADDED if before is None else Op.REMOVED if after is None else Op.CHANGED
    return {
        "kind": kind,
        "op": op,
        "path": Change(kind, op, address, before, after).path,
        "name": show_name(address),
        "before_text": show(kind, address, before) if before else "",
        "after_text": show(kind, address, after) if after else "",
    }
