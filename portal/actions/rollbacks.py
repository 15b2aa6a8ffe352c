from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.copies import start_rolling_back
from portal.actions.jobs import enqueue
from portal.actions.promotions import require_state
from portal.errors import Refused
from portal.models import Job, JobKind, Promotion, PromotionState, Role, User, Version
from portal.queries.copies import copy_made_as
from portal.queries.lookup import require_role
from portal.queries.releases import can_roll_back, version_to_go_back_to


@writing()
def roll_back(actor: User, version: Version) -> Job:
    """Have devices boot the version before this one. No gate and no lock stands in the way."""
    require_role(actor, Role.APPROVER, "roll back")
    vdisk = version.vdisk
    require_changes_allowed(vdisk.farm)
    if not can_roll_back(version):
        raise Refused(
            f"Devices do not boot {version} but {vdisk.booting()}. "
            "To go further back, roll that back."
        )
    if copy := copy_made_as(version):
        job = start_rolling_back(actor, copy)
    elif previous := version_to_go_back_to(version):
        job = enqueue(
            actor,
            JobKind.ROLL_BACK,
            f"Roll {vdisk} back to v{previous.number}",
            vdisk,
            version=previous.pk,
            promotion=version.promotion_id,
        )
    else:
        raise Refused(f"PVS holds no good version before {version}. Mend it in a new version.")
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
