from datetime import datetime

from ninja import Query, Router
from pydantic import Field

from portal.actions import rules
from portal.api.base import Created, In, List, Out, Paging, Request, Started, Text, listed, started
from portal.api.comparisons import ChangeOut
from portal.changes import rulebook
from portal.changes.site_rules import Rule, RuleKind
from portal.models import Comparison, SiteRule
from portal.queries.lookup import find, visible
from portal.queries.rules import SuggestedRule, preview, suggest_rules

router = Router(tags=["rules"])


class RuleOut(Out):
    id: int
    name: str
    kind: RuleKind
    patterns: list[str]
    instruction: str
    saved_at: datetime


class PatternsIn(In):
    kind: RuleKind = RuleKind.NOISE
    patterns: list[Text]


class RuleIn(PatternsIn):
    name: Text
    instruction: Text = Field("", description="For a manual rule: what to do by hand")


class PreviewOut(Out):
    patterns: list[str] = Field(description="As they would be saved")
    searched: int = Field(description="How many stored changes were tried, the newest first")
    count: int
    groups: dict[str, int]
    idle_patterns: list[str] = Field(description="Those that cover none")
    changes: list[ChangeOut] = Field(description="Examples")


@router.get("/rules", response=List[RuleOut])
def list_rules(request: Request, paging: Query[Paging]) -> object:
    """The site's own."""
    return listed(request, visible(request.auth, SiteRule), paging)


@router.get("/rules/shipped", response=List[Rule])
def list_shipped_rules(request: Request) -> object:
    return {"items": rulebook.shipped(), "next": None}


@router.post("/rules/preview", response=PreviewOut, by_alias=True)
def preview_rule(request: Request, body: PatternsIn) -> object:
    """What a rule would hold back or mask. Nothing is saved."""
    return preview(request.auth, body.kind, body.patterns)


@router.post("/rules", response={202: Created})
def add_rule(request: Request, body: RuleIn) -> object:
    """Its job classes and masks the stored changes again."""
    rule, job = rules.save_rule(request.auth, None, **dict(body))
    return started(job, id=rule.pk)


@router.put("/rules/{int:id}", response={202: Started})
def change_rule(request: Request, id: int, body: RuleIn) -> object:
    _, job = rules.save_rule(request.auth, find(request.auth, SiteRule, id), **dict(body))
    return started(job)


@router.delete("/rules/{int:id}", response={202: Started})
def remove_rule(request: Request, id: int) -> object:
    return started(rules.remove_rule(request.auth, find(request.auth, SiteRule, id)))


@router.post("/rules/reapply", response={202: Started})
def reapply_rules(request: Request) -> object:
    """After an upgrade that brought other rules."""
    return started(rules.reapply_rules(request.auth))


@router.get("/comparisons/{int:id}/suggested-rules", response=List[SuggestedRule])
def list_suggested_rules(request: Request, id: int) -> object:
    """Noise rules, on the assumption that the later version was only booted and sealed."""
    return {"items": suggest_rules(find(request.auth, Comparison, id)), "next": None}
