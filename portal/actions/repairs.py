"""Finding donors for a finding, and turning one into a promotion."""

from collections.abc import Sequence

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.findings import record_acceptance
from portal.actions.jobs import enqueue
from portal.actions.planning import start_planning
from portal.actions.promotions import propose
from portal.changes.masking import printable
from portal.changes.paths import is_set_aside
from portal.errors import Refused
from portal.models import (
    Donor,
    DonorSearch,
    Finding,
    Job,
    JobKind,
    JobState,
    Promotion,
    PromotionKind,
    Repair,
    Role,
    Snapshot,
    User,
    Version,
)
from portal.queries.findings import open_findings
from portal.queries.lookup import releasing_role, require_role
from portal.queries.repairs import can_discard


@writing()
def find_donors(actor: User, finding: Finding) -> tuple[DonorSearch, Job]:
    """For the top of the finding's vDisk, on which any repair is built."""
    search = _new_search(actor, finding, None)
    title = f"Find donors for {search} in {search.vdisk}"
    return search, _start(actor, search, JobKind.FIND_DONORS, title, "repair.donors_requested")


@writing()
def repair_parent(actor: User, finding: Finding) -> tuple[DonorSearch, Job]:
    """Capture the finding's open version, delete it, and find donors for its parent."""
    version = finding.snapshot.version
    require_role(actor, releasing_role(version.vdisk), "discard this version")
    search = _new_search(actor, finding, version)
    require_discardable(version)
    require_changes_allowed(version.vdisk.farm)
    title = f"Capture and discard {version}, to repair {search} in its parent"
    return search, _start(actor, search, JobKind.REPAIR_PARENT, title, "repair.discard_requested")


def require_discardable(version: Version) -> None:
    version.refresh_from_db()
    if version.promotion_id and not version.deleted_at:
        raise Refused(f"{version} belongs to {version.promotion}. Discard that, then find donors.")
    if not can_discard(version):
        raise Refused(f"{version} is not an open maintenance version. Find donors instead.")
    if version.device_count:
        raise Refused(f"A device is running {version}. Shut that down and sync, then try again.")


@writing()
def create_repair(actor: User, donor: Donor, keeps_rolled_back: bool) -> tuple[Promotion, Job]:
    require_role(actor, Role.OPERATOR, "plan a repair")
    search = donor.search
    if not search.job or search.job.state != JobState.SUCCEEDED:
        raise Refused("The search for donors has not succeeded. Wait for it, or search again.")
    if donor.refusal:
        raise Refused(f"{donor} cannot be the donor. {donor.refusal} Choose another.")
    title = f"Repair {search.path}" + (f" from {donor}" if donor.snapshot else " with no donor")
    promotion = propose(actor, PromotionKind.REPAIR, title, search.vdisk, keeps_rolled_back)
    Repair.objects.create(promotion=promotion, donor=donor)
    return promotion, start_planning(actor, promotion)


def fetch_file(asker: Job, snapshot: Snapshot, path: str) -> Job:
    """The one job that fetches this donor's file for `asker`, which may ask again and again."""
    parameters = {"asker": asker.pk, "snapshot": snapshot.pk}
    jobs = Job.objects.filter(kind=JobKind.FETCH_FILE, parameters__contains=parameters)
    vdisk, shown = snapshot.version.vdisk, printable(path)
    return jobs.first() or enqueue(
        asker.created_by,
        JobKind.FETCH_FILE,
        f"Fetch {shown} from {snapshot}",
        vdisk,
        asker=asker.pk,
        snapshot=snapshot.pk,
        path=shown,
    )


def save_donors(
    search: DonorSearch, target: Snapshot, ranked: Sequence[Donor], is_needed: bool
) -> None:
    search.target, search.is_needed = target, is_needed
    search.save()
    search.donors.all().delete()  # of an attempt that was cut short
    Donor.objects.bulk_create(ranked)


def accept_set_aside(promotion: Promotion, snapshot: Snapshot) -> None:
    """The damage in a branch that the plan renamed aside stays, and its approver agreed to it."""
    assert promotion.plan
    if not any(promotion.plan.loads.values()):
        return
    reason = f"Windows cannot delete this branch, so {promotion} renamed it aside and rebuilt it."
    for finding in open_findings().filter(snapshot=snapshot):
        if is_set_aside(finding.path):
            record_acceptance(promotion.approved_by, finding, reason)


def _new_search(actor: User, finding: Finding, discards: Version | None) -> DonorSearch:
    require_role(actor, Role.OPERATOR, "repair a finding")
    vdisk = finding.snapshot.version.vdisk
    if finding.severity == "note":
        raise Refused("A note is no damage, so there is nothing to repair.")
    if is_set_aside(finding.path):
        raise Refused("A repair has already set this branch aside. Accept the finding instead.")
    if vdisk.environment is None:
        raise Refused(f"{vdisk} is in no environment, so it has no values. Add it to a lineage.")
    if vdisk.top_released() is None:
        raise Refused(f"{vdisk} has no version in production, so there is nothing to build on.")
    copied = {name: getattr(finding, name) for name in ("kind", "path", "message", "identity")}
    return DonorSearch.objects.create(vdisk=vdisk, discards=discards, created_by=actor, **copied)


def _start(actor: User, search: DonorSearch, kind: JobKind, title: str, action: str) -> Job:
    vdisk = search.vdisk
    job = search.job = enqueue(actor, kind, title, vdisk, needs=[vdisk.lock], search=search.pk)
    search.save()
    record(actor, action, title, vdisk.lineage_id, job=job.pk)
    return job
