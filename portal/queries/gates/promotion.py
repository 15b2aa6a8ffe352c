from portal.models import Access, Promotion, Role, User
from portal.queries.gates.apply import apply_gates
from portal.queries.gates.approve import approve_gates
from portal.queries.gates.gate import Gate, GateState
from portal.queries.gates.release import release_gates

RELEASE_GATES = ("verified", "replicated", "booted", "manual_steps")


def gates_before_apply(promotion: Promotion) -> list[Gate]:
    """The approval's gates too: planning again may meet an obstacle under the same digest."""
    assert promotion.plan
    approval = approve_gates(promotion, promotion.plan, promotion.approved_by, promotion.overrides)
    return approval + apply_gates(promotion, promotion.plan)


def all_gates(promotion: Promotion, viewer: User) -> list[Gate]:
    """Every gate on the promotion's way, as it stands for this viewer."""
    if not promotion.plan:
        return []
    approver = promotion.approved_by or (viewer if viewer.has_role(Role.APPROVER) else None)
    gates = approve_gates(promotion, promotion.plan, approver, promotion.overrides)
    gates += apply_gates(promotion, promotion.plan)
    if promotion.version:
        return gates + release_gates(
            promotion.version, Access.PRODUCTION, viewer, promotion.overrides
        )
    reason = "Known once the plan is applied."
    return gates + [Gate(name, GateState.UNKNOWN, reason, "release") for name in RELEASE_GATES]
