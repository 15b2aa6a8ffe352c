from collections.abc import Mapping
from dataclasses import dataclass

from portal.models import Plan, Policy, Promotion, PromotionKind, User
from portal.queries.gates.gate import Answer, Gate, evaluate, failed, passed, some_of, unknown


@dataclass(frozen=True)
class Approval:
    promotion: Promotion
    plan: Plan
    approver: User | None  # None: anyone who has the role


def approve_gates(
    promotion: Promotion, plan: Plan, approver: User | None, overrides: Mapping[str, str]
) -> list[Gate]:
    checks = [conflicts, leftovers, reboot, corruption, sealed, second_person]
    if promotion.vdisk.is_protected and Policy.current().requires_ticket:
        checks.append(ticket)
    return evaluate(checks, Approval(promotion, plan, approver), "approve", overrides)


def conflicts(approval: Approval) -> Answer:
    if paths := [item["path"] for item in approval.plan.conflicts if not item["resolution"]]:
        return failed(f"The target differs at {some_of(paths)}. Resolve each conflict.")
    return _obstacles(approval.plan, "conflicts") or passed("No conflict is open.")


def leftovers(approval: Approval) -> Answer:
    found, waived = approval.plan.leftovers, approval.promotion.waivers
    if paths := [item["path"] for item in found if item["id"] not in waived]:
        return failed(
            f"A source value would be written at {some_of(paths)}. "
            "Mend it at the source, leave that change out, or have an approver waive it."
        )
    return _obstacles(approval.plan, "leftovers") or passed(
        "Each leftover was waived." if found else "No source value would be written."
    )


def reboot(approval: Approval) -> Answer:
    return _obstacles(approval.plan, "reboot") or passed("The source awaits no reboot.")


def corruption(approval: Approval) -> Answer:
    return _obstacles(approval.plan, "corruption") or passed("No damage would be carried.")


def sealed(approval: Approval) -> Answer:
    change_sets = approval.promotion.change_sets.select_related("comparison__after__version__vdisk")
    sources = {change_set.comparison.after for change_set in change_sets}
    if approval.promotion.kind == PromotionKind.COPY:
        sources = {approval.plan.target}
    if names := [str(source) for source in sources if source.facts.get("sealed") is False]:
        return failed(f"{some_of(names)} is not sealed. Seal it and pick again, or override.")
    if names := [str(source) for source in sources if not source.facts.get("sealed")]:
        return unknown(f"{some_of(names)} holds no record of sealing. Override if it is sealed.")
    return passed("The source is sealed." if sources else "No change set is carried.")


def second_person(approval: Approval) -> Answer:
    editors = list(approval.promotion.editors.order_by("username"))
    if approval.approver in editors:
        return failed(f"{approval.approver} made or edited this plan. Ask another approver.")
    if approval.approver:
        return passed(f"{approval.approver} neither made nor edited this plan.")
    return passed(f"Any approver but {', '.join(map(str, editors))} may approve.")


def ticket(approval: Approval) -> Answer:
    if reference := approval.promotion.ticket:
        return passed(f"Its ticket is {reference}.")
    return failed("This site needs a ticket for each promotion. Add its reference.")


def _obstacles(plan: Plan, gate: str) -> Answer | None:
    found = [item for item in plan.obstacles if item["gate"] == gate]
    if not found:
        return None
    more = f" The plan lists {len(found) - 1:,} more." if found[1:] else ""
    return failed(f"{found[0]['path']}: {found[0]['reason']}{more}")
