from datetime import datetime

from ninja import Query, Router
from pydantic import AwareDatetime, Field

from portal.actions import change_control, promotions, releases, rollbacks
from portal.api.base import (
    Created,
    Id,
    In,
    JobRef,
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
from portal.api.comparisons import ShownOut
from portal.api.releases import ReleaseIn, WaiverIn
from portal.models import ChangeSet, Promotion, PromotionState, User, VDisk
from portal.plans.model import Choice, Conflict, Leftover, ManualStep, Obstacle, Outcome, Resolution
from portal.queries.gates.gate import Gate
from portal.queries.gates.promotion import all_gates
from portal.queries.lookup import find, visible, where

router = Router(tags=["promotions"])


class PromotionSummary(Out):
    id: int
    title: str
    state: PromotionState
    failure: str
    ticket: str
    window_opens: datetime | None
    window_closes: datetime | None
    vdisk: int = read_from("vdisk_id")
    version: int | None = read_from("version_id")
    created_at: datetime


class PromotionOut(PromotionSummary):
    change_sets: list[int]
    job: JobRef | None = Field(description="Its latest")
    gates: list[Gate]
    overrides: dict[str, str]
    waivers: dict[str, str]
    ticked_steps: list[str]
    digest: str | None = None
    operation_count: int | None = None
    conflicts: list[Conflict] = Field([], description="Those still open")
    resolved_conflicts: list[Conflict] = []
    leftovers: list[Leftover] = []
    obstacles: list[Obstacle] = []
    manual_steps: list[ManualStep] = []
    warnings: list[str] = []
    outcomes: dict[Outcome, list[int]] = Field({}, description="What became of each picked change")


class OperationOut(ShownOut):
    is_rewritten: bool


class PromotionIn(In):
    change_sets: list[Id] = Field(max_length=1000)
    vdisk: Id
    keeps_rolled_back: bool = Field(False, description="Else the plan undoes what was rolled back")


class ApprovalIn(In):
    digest: Text
    overrides: dict[Text, Text] = {}


class PromotionReleaseIn(ReleaseIn):
    overrides: dict[Text, Text] = {}


class ResolutionIn(In):
    choice: Choice
    text: Text = ""


class ResolutionsIn(In):
    resolutions: dict[Text, ResolutionIn] = Field(description="By conflict id")


class TermsIn(In):
    ticket: Text = ""
    window_opens: AwareDatetime | None = None
    window_closes: AwareDatetime | None = None


class CommentIn(In):
    text: Text


class TickIn(In):
    step: Text


@router.get("/promotions", response=List[PromotionSummary])
def list_promotions(
    request: Request,
    paging: Query[Paging],
    state: PromotionState | None = None,
    vdisk: Id | None = None,
) -> object:
    rows = visible(request.auth, Promotion).order_by("-pk")
    return listed(request, where(rows, state=state, vdisk=vdisk), paging)


@router.post("/promotions", response={202: Created})
def create_promotion(request: Request, body: PromotionIn) -> object:
    user = request.auth
    change_sets = [find(user, ChangeSet, id) for id in body.change_sets]
    vdisk = find(user, VDisk, body.vdisk)
    promotion, job = promotions.create_promotion(user, change_sets, vdisk, body.keeps_rolled_back)
    return started(job, id=promotion.pk)


@router.get("/promotions/{int:id}", response=PromotionOut)
def get_promotion(request: Request, id: int) -> object:
    return _present(request.auth, id)


@router.get("/promotions/{int:id}/operations", response=List[OperationOut])
def list_operations(request: Request, id: int, paging: Query[Paging]) -> object:
    plan = promotions.plan_of(_find(request, id))
    return listed(request, plan.operations.all(), paging)


@router.put("/promotions/{int:id}/terms", response=PromotionOut)
def set_terms(request: Request, id: int, body: TermsIn) -> object:
    """Replaces its ticket and its change window."""
    window = body.window_opens, body.window_closes
    change_control.set_terms(request.auth, _find(request, id), body.ticket, *window)
    return _present(request.auth, id)


@router.post("/promotions/{int:id}/comments", response={204: None})
def comment(request: Request, id: int, body: CommentIn) -> None:
    """It becomes the audit event `promotion.commented`."""
    change_control.comment(request.auth, _find(request, id), body.text)


@router.post("/promotions/{int:id}/plan", response={202: Started})
def plan_again(request: Request, id: int) -> object:
    """The approval stands if the digest comes out the same."""
    return started(promotions.plan_again(request.auth, _find(request, id)))


@router.post("/promotions/{int:id}/resolve", response={202: Started})
def resolve(request: Request, id: int, body: ResolutionsIn) -> object:
    chosen = {key: Resolution(it.choice, it.text) for key, it in body.resolutions.items()}
    return started(promotions.resolve(request.auth, _find(request, id), chosen))


@router.post("/promotions/{int:id}/waive", response=PromotionOut)
def waive(request: Request, id: int, body: WaiverIn) -> object:
    promotions.waive(request.auth, _find(request, id), body.leftover, body.reason)
    return _present(request.auth, id)


@router.post("/promotions/{int:id}/approve", response=PromotionOut)
def approve(request: Request, id: int, body: ApprovalIn) -> object:
    promotions.approve(request.auth, _find(request, id), body.digest, body.overrides)
    return _present(request.auth, id)


@router.post("/promotions/{int:id}/apply", response={202: Started})
def apply(request: Request, id: int) -> object:
    return started(promotions.apply(request.auth, _find(request, id)))


@router.post("/promotions/{int:id}/tick", response=PromotionOut)
def tick_step(request: Request, id: int, body: TickIn) -> object:
    promotions.tick_step(request.auth, _find(request, id), body.step)
    return _present(request.auth, id)


@router.post("/promotions/{int:id}/release", response={202: Started})
def release(request: Request, id: int, body: PromotionReleaseIn) -> object:
    promotion = _find(request, id)
    if body.snapshot:
        releases.require_as_shown(promotion.version, body.snapshot)
    job = releases.release_promotion(request.auth, promotion, body.access, body.overrides, body.at)
    return started(job)


@router.post("/promotions/{int:id}/rollback", response={202: Started})
def roll_back(request: Request, id: int) -> object:
    return started(rollbacks.roll_back_promotion(request.auth, _find(request, id)))


@router.post("/promotions/{int:id}/discard", response={202: Started})
def discard(request: Request, id: int) -> object:
    """Deletes its version, if it has one."""
    return started(promotions.discard(request.auth, _find(request, id)))


def _find(request: Request, id: int) -> Promotion:
    return find(request.auth, Promotion, id)


def _present(user: User, id: int) -> dict[str, object]:
    promotion = find(user, Promotion, id)
    conflicts = promotion.plan.conflicts if promotion.plan else []
    return {
        **(vars(promotion.plan) if promotion.plan else {}),
        **vars(promotion),
        "change_sets": list(promotion.change_sets.values_list("pk", flat=True)),
        "job": promotion.job,
        "gates": all_gates(promotion, user),
        "conflicts": [it for it in conflicts if not it["resolution"]],
        "resolved_conflicts": [it for it in conflicts if it["resolution"]],
    }
