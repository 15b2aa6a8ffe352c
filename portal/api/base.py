"""What the endpoints share: base schemas, lists and the answer of a call that starts a job."""

from collections.abc import Callable
from typing import Annotated, Any

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Status
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from portal.models import Job, JobState, User
from portal.models.text import is_storable
from portal.queries.paging import page_of


class Request(HttpRequest):
    auth: User


def _plain(text: str) -> str:
    if not is_storable(text):
        raise ValueError("Remove the NUL or broken Unicode character")
    return text


Text = Annotated[str, Field(max_length=20_000), AfterValidator(_plain)]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class In(BaseModel):
    """A misspelt field is an error: ignoring `chnages` would pick everything."""

    model_config = ConfigDict(extra="forbid")


class Out(BaseModel):
    model_config = ConfigDict(from_attributes=True, validate_by_name=True)


def read_from(attribute: str) -> Any:
    return Field(validation_alias=attribute)


class Paging(BaseModel):
    limit: int = Field(100, ge=1, description="More than 10,000 counts as 10,000")
    after: Id | None = Field(None, description="Take it from `next`")


class List[Item](Out):
    items: list[Item]
    next: str | None


def listed[Row: Model](
    request: Request,
    rows: QuerySet[Row],
    paging: Paging,
    present: Callable[[Row], object] = lambda row: row,
) -> dict[str, object]:
    page, query = page_of(rows, paging.after, min(paging.limit, 10_000)), request.GET.copy()
    query["after"] = str(page.next)
    next_url = request.build_absolute_uri(f"?{query.urlencode()}") if page.next else None
    return {"items": [present(row) for row in page.rows], "next": next_url}


class JobRef(Out):
    id: int
    state: JobState


class Started(Out):
    job: JobRef


class Created(Started):
    id: int


def started(job: Job, **more: object) -> Status[object]:
    return Status(202, {"job": job, **more})
