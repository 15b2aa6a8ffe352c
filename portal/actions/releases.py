"""Releasing versions, now or at a set time."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import (
    overrides_for,
    require_changes_allowed,
    require_live,
    require_reason,
)
from portal.actions.jobs import enqueue
from portal.actions.promotions import require_state
from portal.errors import Invalid, NotFound, Refused
from portal.models import (
    Access,
    Job,
    JobKind,
    Promotion,
    PromotionState,
    Role,
    User,
    Version,
    Waiver,
)
from portal.models.text import spell_time
from portal.queries.gates.gate import GateState, GatesUnmet
from portal.queries.gates.release import release_gates
from portal.queries.lookup import releasing_role, require_role
from portal.queries.releases import leftovers_by_hand, releases_under_way

FURTHEST_AHEAD = timedelta(days=366)
# The release job settles these itself: it waits for replication, and captures.
WAITED_FOR = {("replicated", GateState.FAILED)} | {
    (name, GateState.UNKNOWN) for name in ("replicated", "leftovers", "corruption")
}


@writing()
def release_version(
    actor: User,
    version: Version,
    access: str,
    at: datetime | None = None,
    emergency: str | None = None,
) -> Job:
    """`emergency` is the reason for doing without a second person."""
    require_role(actor, releasing_role(version.vdisk), f"release a version of {version.vdisk}")
    version.refresh_from_db()
    if version.promotion:
        raise Refused(f"{version} belongs to {version.promotion}. Release it from there.")
    if emergency is not None:
        emergency = require_reason(emergency, "an emergency release")
        if at or access != Access.PRODUCTION or not version.vdisk.is_protected:
            raise Invalid(
                "An emergency release goes to production in a protected environment, at once. "
                "Release this in the usual way."
            )
    return _release(actor, version, access, {}, at, emergency)


@writing()
def waive_by_hand(actor: User, version: Version, leftover_id: str, reason: str) -> None:
    require_role(actor, Role.APPROVER, "waive a leftover")
    version.refresh_from_db()
    leftover = next((it for it in leftovers_by_hand(version) if it["id"] == leftover_id), None)
    if leftover is None:
        raise NotFound(f"{version} has no leftover {leftover_id}. Read its review again.")
    reason = require_reason(reason, "waiving a leftover")
    Waiver.objects.update_or_create({"reason": reason}, version=version, leftover=leftover_id)
    record(
        actor,
        "version.waived",
        f"Waived the leftover {leftover['value_name']} at {leftover['path']} ({reason})",
        version.vdisk.lineage_id,
        version=version.pk,
        promotion=version.promotion_id,
    )


@writing()
def release_promotion(
    actor: User,
    promotion: Promotion,
    access: str,
    overrides: Mapping[str, str],
    at: datetime | None = None,
) -> Job:
    require_role(actor, releasing_role(promotion.vdisk), f"release to {promotion.vdisk}")
    promotion.refresh_from_db()
    if not (promotion.version and is_held_by_override(promotion.version)):
        require_state(promotion, [PromotionState.VERIFIED], "released")
    assert promotion.version
    promotion.job = _release(actor, promotion.version, access, overrides, at)
    promotion.save(update_fields=["job"])
    return promotion.job


def require_as_shown(version: Version | None, snapshot_id: int | None) -> None:
    """A release approves the latest snapshot, so that must be the one that was shown."""
    if version and version.vdisk.is_protected and version.snapshot_id != snapshot_id:
        raise Refused(
            f"{version} was captured again, with other contents, since you looked. "
            "Reload it, and read its changes."
        )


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


def _release(
    actor: User,
    version: Version,
    access: str,
    overrides: Mapping[str, str],
    at: datetime | None,
    emergency: str | None = None,
) -> Job:
    only_clears_override = access == Access.PRODUCTION and is_held_by_override(version)
    require_changes_allowed(version.vdisk.farm)
    if not only_clears_override:
        check_releasable(version, access)
    if at and not timezone.now() < at < timezone.now() + FURTHEST_AHEAD:
        raise Invalid("at: That time is past, or over a year ahead. Choose another.")
    if at and version.vdisk.is_protected and not version.snapshot_id:
        raise Refused(f"{version} may change until then, unseen. Capture it, then schedule it.")
    if other := releases_under_way(version).filter(parameters__access=access).first():
        raise Refused(f"{other} is to release {version} already. Wait for it, or cancel it.")
    if only_clears_override:  # what was overridden for its release is not asked twice
        assert version.promotion
        overrides = {**version.promotion.overrides, **overrides}
    overrides = overrides_for(release_gates(version, access, actor, {}, at=at), overrides)
    if overrides:
        require_role(actor, Role.APPROVER, "override a gate")
    gates = release_gates(version, access, actor, overrides, at=at, is_emergency=bool(emergency))
    if any(not gate.holds and (gate.name, gate.state) not in WAITED_FOR for gate in gates):
        raise GatesUnmet(gates)
    vdisk = version.vdisk
    job = enqueue(
        actor,
        JobKind.RELEASE,
        f"Release {version} to {access}",
        vdisk,
        needs=[vdisk.lock],
        not_before=at,
        version=version.pk,
        promotion=version.promotion_id,
        access=access,
        overrides=overrides,
        reviewed=version.snapshot_id,
        emergency=emergency,
        due=at and at.isoformat(),
    )
    how = f" at {spell_time(at)}" if at else f" as an emergency ({emergency})" if emergency else ""
    record(
        actor,
        "version.release_requested",
        f"Asked to release {version} to {access}{how}",
        vdisk.lineage_id,
        version=version.pk,
        job=job.pk,
        promotion=version.promotion_id,
    )
    return job
