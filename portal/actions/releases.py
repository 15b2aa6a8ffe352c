"""Releasing and rolling back versions."""

from collections.abc import Mapping

from portal.actions.audit import record, writing
from portal.actions.checks import overrides_for, require_changes_allowed, require_live
from portal.actions.jobs import enqueue
from portal.actions.promotions import require_state
from portal.errors import Invalid, Refused
from portal.models import (
    Access,
    Job,
    JobKind,
    Promotion,
    PromotionState,
    Role,
    User,
    Version,
)
from portal.queries.gates.gate import GateState, GatesUnmet
from portal.queries.gates.release import release_gates
from portal.queries.lookup import releasing_role, require_role

# The release job settles these itself: it waits for replication, and captures.
WAITED_FOR = {("replicated", GateState.FAILED)} | {
    (name, GateState.UNKNOWN) for name in ("replicated", "leftovers", "corruption")
}


@writing()
def release_version(actor: User, version: Version, access: str) -> Job:
    require_role(actor, releasing_role(version.vdisk), f"release a version of {version.vdisk}")
    version.refresh_from_db()
    if version.promotion:
        raise Refused(f"{version} belongs to {version.promotion}. Release it from there.")
    return _release(actor, version, access, {})


@writing()
def release_promotion(
    actor: User, promotion: Promotion, access: str, overrides: Mapping[str, str]
) -> Job:
    require_role(actor, releasing_role(promotion.vdisk), f"release to {promotion.vdisk}")
    promotion.refresh_from_db()
    if not (promotion.version and is_held_by_override(promotion.version)):
        require_state(promotion, [PromotionState.VERIFIED], "released")
    assert promotion.version
    promotion.job = _release(actor, promotion.version, access, overrides)
    promotion.save(update_fields=["job"])
    return promotion.job


def is_held_by_override(version: Version) -> bool:
    """A promotion's release has yet to clear the override that its plan took into account."""
    promotion = version.promotion
    return bool(
        promotion
        and promotion.state == PromotionState.RELEASED
        and promotion.plan
        and promotion.plan.override
        and promotion.plan.override == version.vdisk.override()
    )


def check_releasable(version: Version, access: str) -> None:
    require_live(version)
    require_changes_allowed(version.vdisk.farm)
    if access not in (Access.TEST, Access.PRODUCTION):
        raise Invalid("access: Choose test or production.")
    if Access.values.index(access) <= Access.values.index(version.access):
        raise Refused(f"{version} is already in {version.access}. There is nothing to release.")


@writing()
def roll_back(actor: User, version: Version) -> Job:
    """Have devices boot the version before this one. No gate and no lock stands in the way."""
    require_role(actor, Role.APPROVER, "roll back")
    vdisk = version.vdisk
    require_changes_allowed(vdisk.farm)
    booting = vdisk.override() or vdisk.top_released()
    if version != booting:
        raise Refused(
            f"Devices do not boot {version} but {booting}. To go further back, roll that back."
        )
    earlier = vdisk.live_versions().filter(access=Access.PRODUCTION, number__lt=version.number)
    previous = earlier.last()
    if previous is None:
        raise Refused(f"PVS holds no version before {version}, so there is none to go back to.")
    job = enqueue(
        actor,
        JobKind.ROLL_BACK,
        f"Roll {vdisk} back to v{previous.number}",
        vdisk,
        version=previous.pk,
        promotion=version.promotion_id,
    )
    summary = f"Asked to roll back {version}"
    record(actor, "version.rollback_requested", summary, vdisk.lineage_id, job=job.pk)
    return job


@writing()
def roll_back_promotion(actor: User, promotion: Promotion) -> Job:
    require_role(actor, Role.APPROVER, "roll back")
    require_state(promotion, [PromotionState.RELEASED], "rolled back")
    assert promotion.version
    promotion.job = roll_back(actor, promotion.version)
    promotion.save(update_fields=["job"])
    return promotion.job


def _release(actor: User, version: Version, access: str, overrides: Mapping[str, str]) -> Job:
    if not is_held_by_override(version):
        check_releasable(version, access)
    overrides = overrides_for(release_gates(version, access, actor, {}), overrides)
    if overrides:
        require_role(actor, Role.APPROVER, "override a gate")
    gates = release_gates(version, access, actor, overrides)
    if any(not gate.holds and (gate.name, gate.state) not in WAITED_FOR for gate in gates):
        raise GatesUnmet(gates)
    vdisk = version.vdisk
    job = enqueue(
        actor,
        JobKind.RELEASE,
        f"Release {version} to {access}",
        vdisk,
        needs=[vdisk.lock],
        version=version.pk,
        promotion=version.promotion_id,
        access=access,
        overrides=overrides,
        reviewed=version.snapshot_id,
    )
    record(
        actor,
        "version.release_requested",
        f"Asked to release {version} to {access}",
        vdisk.lineage_id,
        job=job.pk,
        promotion=version.promotion_id,
    )
    return job
