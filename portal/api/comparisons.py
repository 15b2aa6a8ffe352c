from datetime import datetime

from ninja import Query, Router
from pydantic import AliasPath, Field

from portal.actions import change_sets, comparisons
from portal.api.base import (
    Created,
    Id,
    In,
    List,
    Out,
    Paging,
    Request,
    Text,
    listed,
    read_from,
    started,
)
from portal.changes.model import Class, Kind, Op
from portal.models import ChangeSet, Comparison, Version
from portal.queries.bundles import groups_of
from portal.queries.changes import filter_changes, require_ready
from portal.queries.lookup import find, visible, where
from portal.queries.picks import Selection, split_units

router = Router(tags=["changes"])


class ComparisonOut(Out):
    id: int
    before: int = Field(validation_alias=AliasPath("before", "version_id"))
    after: int = Field(validation_alias=AliasPath("after", "version_id"))
    is_ready: bool
    counts: dict[Class, int]


class ShownOut(Out):
    id: int
    kind: Kind
    op: Op
    path: str
    name: str | None
    before: str = read_from("before_text")
    after: str = read_from("after_text")


class ChangeOut(ShownOut):
    element: str | None
    change_class: Class = Field(serialization_alias="class")
    rule: str
    group: str
    unit: str = Field(description="What it does not work without; empty if it stands alone")
    version: int | None = Field(
        validation_alias="version_id", description="The one that brought it"
    )


class GroupOut(Out):
    name: str
    changes: list[int] = read_from("ids")
    versions: list[int]


class ChangeSetOut(Out):
    id: int
    title: str
    comparison: int = read_from("comparison_id")
    changes: list[int] = read_from("picked")
    created_at: datetime


class ChangeSetDetail(ChangeSetOut):
    warnings: list[str] = Field(description="Of each unit that the pick splits")


class ComparisonIn(In):
    before: Id = Field(description="A version's id")
    after: Id = Field(description="A version's id")


class SelectionIn(In):
    changes: list[Id] | None = Field(None, description="Of class carry or noise")
    groups: list[Text] | None = Field(None, description="Each with its changes of class carry")
    subtrees: list[Text] | None = Field(None, description="Paths of keys and folders, likewise")

    def selection(self) -> Selection | None:
        if (self.changes, self.groups, self.subtrees) == (None, None, None):
            return None
        return Selection(self.changes or (), self.groups or (), self.subtrees or ())


class ChangeSetIn(SelectionIn):
    """With no changes, groups or subtrees, it takes all of class carry."""

    title: Text
    comparison: Id
    without: SelectionIn | None = None


class ChangeFilter(Paging):
    change_class: Class | None = Field(None, alias="class")
    q: Text = ""
    group: Text = ""
    version: Id | None = Field(None, description="The one that brought the change")


@router.post("/comparisons", response={202: Created})
def create_comparison(request: Request, body: ComparisonIn) -> object:
    before, after = (find(request.auth, Version, id) for id in (body.before, body.after))
    comparison, job = comparisons.request_comparison(request.auth, before, after)
    return started(job, id=comparison.pk)


@router.get("/comparisons/{int:id}", response=ComparisonOut)
def get_comparison(request: Request, id: int) -> object:
    return find(request.auth, Comparison, id)


@router.get("/comparisons/{int:id}/changes", response=List[ChangeOut], by_alias=True)
def list_changes(request: Request, id: int, only: Query[ChangeFilter]) -> object:
    comparison = find(request.auth, Comparison, id)
    require_ready(comparison)
    changes = where(comparison.changes.all(), group=only.group)
    return listed(request, filter_changes(changes, only.change_class, only.q, only.version), only)


@router.get("/comparisons/{int:id}/groups", response=List[GroupOut])
def list_groups(request: Request, id: int) -> object:
    """Of the changes of class carry."""
    comparison = find(request.auth, Comparison, id)
    require_ready(comparison)
    return {"items": groups_of(comparison.changes.filter(change_class=Class.CARRY)), "next": None}


@router.post("/change-sets", response={202: Created})
def create_change_set(request: Request, body: ChangeSetIn) -> object:
    comparison = find(request.auth, Comparison, body.comparison)
    leave = body.without.selection() if body.without else None
    created, job = change_sets.create_change_set(
        request.auth, body.title, comparison, body.selection(), leave
    )
    return started(job, id=created.pk)


@router.get("/change-sets", response=List[ChangeSetOut])
def list_change_sets(request: Request, paging: Query[Paging]) -> object:
    return listed(request, visible(request.auth, ChangeSet).order_by("-pk"), paging)


@router.get("/change-sets/{int:id}", response=ChangeSetDetail)
def get_change_set(request: Request, id: int) -> object:
    change_set = find(request.auth, ChangeSet, id)
    return {**vars(change_set), "warnings": split_units(change_set.comparison, change_set.picked)}
