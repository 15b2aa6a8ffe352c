"""After an emergency or console release: its review, and its way back to test."""

from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.change_sets import create_change_set
from portal.actions.promotions import create_promotion
from portal.errors import Refused
from portal.models import Flag, Job, Promotion, Role, User
from portal.queries.lookup import require_role
from portal.queries.releases import changes_by_hand, way_back


@writing()
def review(actor: User, flag: Flag, note: str) -> None:
    require_role(actor, Role.APPROVER, "review a release")
    flag.refresh_from_db()
    version = flag.version
    if flag.reviewed_by:
        raise Refused(f"{flag.reviewed_by} has reviewed this release. There is nothing to do.")
    if actor in (flag.released_by, version.created_by, version.reopened_by):
        raise Refused(f"{actor} made or released {version}. Ask another approver.")
    if not (version.snapshot_is_final or version.deleted_at):
        raise Refused(f"What {version} holds is not known yet. Capture it, then review it.")
    flag.reviewed_by, flag.reviewed_at = actor, timezone.now()
    flag.save()
    summary = f"Reviewed that {flag}" + (f": {note.strip()}" if note.strip() else "")
    lineage_id = version.vdisk.lineage_id
    record(actor, "version.reviewed", summary, lineage_id, version=version.pk)


@writing()
def carry_back(actor: User, flag: Flag) -> tuple[Promotion, Job]:
    require_role(actor, Role.OPERATOR, "plan a promotion")
    version = flag.version
    comparison, vdisk = changes_by_hand(version), way_back(version.vdisk)
    if comparison is None:
        raise Refused(f"No changes made by hand to {version} are known. Capture it first.")
    if vdisk is None:
        raise Refused(f"{version.vdisk.lineage} has no vDisk in an earlier environment. Add one.")
    change_set, _ = create_change_set(actor, f"Back from {version}"[:200], comparison, None)
    return create_promotion(actor, [change_set], vdisk, keeps_rolled_back=False)
