from datetime import datetime

from ninja import Query, Router
from pydantic import AliasPath, Field

from portal.actions import comparisons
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
from portal.errors import Refused
from portal.models import ChangeSet, Comparison, Version
from portal.queries.changes import filter_changes
from portal.queries.lookup import find, visible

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


class ChangeSetOut(Out):
    id: int
    title: str
    comparison: int = read_from("comparison_id")
    changes: list[int] = read_from("picked")
    created_at: datetime


class ComparisonIn(In):
    before: Id = Field(description="A version's id")
    after: Id = Field(description="A version's id")


class ChangeSetIn(In):
    title: Text
    comparison: Id
    changes: list[Id] | None = Field(None, description="By default, all of class carry")


class ChangeFilter(Paging):
    change_class: Class | None = Field(None, alias="class")
    q: Text = ""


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
    if not comparison.is_ready:  # an empty list would read as "nothing changed"
        raise Refused("This comparison is not ready. Wait for its job.")
    return listed(
        request, filter_changes(comparison.changes.all(), only.change_class, only.q), only
    )


@router.post("/change-sets", response={202: Created})
def create_change_set(request: Request, body: ChangeSetIn) -> object:
    comparison = find(request.auth, Comparison, body.comparison)
    created, job = comparisons.create_change_set(request.auth, body.title, comparison, body.changes)
    return started(job, id=created.pk)


@router.get("/change-sets", response=List[ChangeSetOut])
def list_change_sets(request: Request, paging: Query[Paging]) -> object:
    return listed(request, visible(request.auth, ChangeSet).order_by("-pk"), paging)


@router.get("/change-sets/{int:id}", response=ChangeSetOut)
def get_change_set(request: Request, id: int) -> object:
    return find(request.auth, ChangeSet, id)
