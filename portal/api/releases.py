from datetime import datetime
from typing import Annotated, Literal

from ninja import Query, Router
from pydantic import AwareDatetime, BeforeValidator, Field

from portal.actions import flags, releases, rollbacks
from portal.api.base import (
    Created,
    Id,
    In,
    List,
    Out,
    Paging,
    Request,
    Started,
    Text,
    listed,
    read_from,
    started,
)
from portal.models import Access, Flag, VDisk, Version
from portal.plans.model import Leftover
from portal.queries.gates.gate import Gate
from portal.queries.gates.release import release_gates
from portal.queries.lookup import find, visible, where
from portal.queries.releases import changes_by_hand, leftovers_by_hand, standing_rollback
from portal.queries.version_risks import release_warnings

router = Router(tags=["releases"])


class ReleaseIn(In):
    access: Annotated[Literal["test", "production"], BeforeValidator(lambda it: str(it).lower())]
    at: AwareDatetime | None = Field(None, description="Its job waits until then. Else now")
    snapshot: Id | None = Field(None, description="Refuses if the review has changed from this")


class VersionReleaseIn(ReleaseIn):
    emergency: Text | None = Field(None, description="The reason to do without a second person")


class WaiverIn(In):
    leftover: Text
    reason: Text


class ReviewOut(Out):
    snapshot: int | None
    comparison: int | None = Field(description="What was changed by hand, once it is captured")
    gates: list[Gate] = Field(description="Those before a release to production")
    leftovers: list[Leftover]
    waivers: dict[str, str]
    warnings: list[str]


class FlagOut(Out):
    id: int
    version: int = read_from("version_id")
    kind: Flag.Kind
    reason: str
    raised_at: datetime
    reviewed_at: datetime | None


class NoteIn(In):
    note: Text = ""


class StragglerOut(Out):
    name: str
    collection: str
    running_version: int


class RollbackOut(Out):
    version: int | None = Field(None, description="What devices boot while an override stands")
    still_running: list[StragglerOut] = Field([], description="A later one, until they reboot")


@router.get("/versions/{int:id}/review", response=ReviewOut)
def get_review(request: Request, id: int) -> object:
    """What an approver should see before or after a release."""
    version = find(request.auth, Version, id)
    comparison, leftovers = changes_by_hand(version), leftovers_by_hand(version)
    is_open = version.access != Access.PRODUCTION
    return {
        "snapshot": version.snapshot_id,
        "comparison": comparison and comparison.pk,
        "gates": release_gates(version, Access.PRODUCTION, request.auth, {}) if is_open else [],
        "leftovers": leftovers,
        "waivers": {it["id"]: it["waiver"] for it in leftovers if it["waiver"]},
        "warnings": release_warnings(version) if is_open else [],
    }


@router.post("/versions/{int:id}/waive", response=ReviewOut)
def waive_by_hand(request: Request, id: int, body: WaiverIn) -> object:
    version = find(request.auth, Version, id)
    releases.waive_by_hand(request.auth, version, body.leftover, body.reason)
    return get_review(request, id)


@router.post("/versions/{int:id}/release", response={202: Started})
def release_version(request: Request, id: int, body: VersionReleaseIn) -> object:
    """Captures what it releases, and waits for replication."""
    user, version = request.auth, find(request.auth, Version, id)
    if body.snapshot:
        releases.require_as_shown(version, body.snapshot)
    return started(releases.release_version(user, version, body.access, body.at, body.emergency))


@router.post("/versions/{int:id}/rollback", response={202: Started})
def roll_back_version(request: Request, id: int) -> object:
    """Sets PVS's override to the last good version before this one."""
    return started(rollbacks.roll_back(request.auth, find(request.auth, Version, id)))


@router.get("/vdisks/{int:id}/rollback", response=RollbackOut)
def get_rollback(request: Request, id: int) -> object:
    rollback = standing_rollback(find(request.auth, VDisk, id))
    if rollback is None:
        return {}
    return {"version": rollback.to.pk, "still_running": list(rollback.still_running)}


@router.get("/flags", response=List[FlagOut])
def list_flags(request: Request, paging: Query[Paging], is_open: bool | None = None) -> object:
    """Emergency and console releases to protected environments."""
    rows = where(visible(request.auth, Flag), reviewed_at__isnull=is_open)
    return listed(request, rows.order_by("-pk"), paging)


@router.post("/flags/{int:id}/review", response=FlagOut)
def review_flag(request: Request, id: int, body: NoteIn = NoteIn()) -> object:
    flag = find(request.auth, Flag, id)
    flags.review(request.auth, flag, body.note)
    return flag


@router.post("/flags/{int:id}/carry-back", response={202: Created})
def carry_back(request: Request, id: int) -> object:
    """Creates a promotion of its changes to the lineage's first environment."""
    promotion, job = flags.carry_back(request.auth, find(request.auth, Flag, id))
    return started(job, id=promotion.pk)
