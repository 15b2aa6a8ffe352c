from datetime import datetime

from ninja import Query, Router

from portal.actions import captures, versions
from portal.api.base import (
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
from portal.models import Access, Role, VDisk, Version
from portal.queries.lookup import find
from portal.queries.version_steps import steps_for

router = Router(tags=["versions"])


class VersionOut(Out):
    id: int
    vdisk: int = read_from("vdisk_id")
    number: int
    access: Access
    description: str
    created_at: datetime
    deleted_at: datetime | None
    parent: int | None = read_from("parent_id")
    promotion: int | None = read_from("promotion_id")
    snapshot: int | None = read_from("snapshot_id")
    is_override: bool
    is_merge: bool
    is_merged_away: bool
    is_pending: bool
    is_replicated: bool
    replicas: dict[str, str]
    device_count: int


class StepOut(Out):
    name: str
    title: str
    role: Role
    refusal: str
    effects: list[str]


class StepIn(In):
    effects: list[Text] | None = None


class DescriptionIn(In):
    description: Text


class VersionIn(In):
    description: Text = ""


@router.get("/vdisks/{int:id}/versions", response=List[VersionOut])
def list_versions(
    request: Request, id: int, paging: Query[Paging], deleted: bool = False
) -> object:
    """Oldest first. With `deleted`, also those that PVS no longer has."""
    vdisk = find(request.auth, VDisk, id)
    return listed(request, vdisk.versions.all() if deleted else vdisk.live_versions(), paging)


@router.post("/vdisks/{int:id}/versions", response={202: Started})
def create_version(request: Request, id: int, body: VersionIn = VersionIn()) -> object:
    vdisk = find(request.auth, VDisk, id)
    return started(versions.create_version(request.auth, vdisk, body.description))


@router.get("/versions/{int:id}", response=VersionOut)
def get_version(request: Request, id: int) -> object:
    return find(request.auth, Version, id)


@router.post("/versions/{int:id}/capture", response={202: Started})
def capture_version(request: Request, id: int) -> object:
    return started(captures.request_capture(request.auth, find(request.auth, Version, id)))


@router.post("/versions/{int:id}/describe", response={202: Started})
def describe_version(request: Request, id: int, body: DescriptionIn) -> object:
    version = find(request.auth, Version, id)
    return started(versions.describe_version(request.auth, version, body.description))


@router.get("/versions/{int:id}/steps", response=List[StepOut])
def list_steps(request: Request, id: int) -> object:
    """Revert, override, merge and delete: each with its effects, or why it is refused."""
    return {"items": steps_for(find(request.auth, Version, id)), "next": None}


@router.post("/versions/{int:id}/steps/{name}", response={202: Started})
def take_step(request: Request, id: int, name: str, body: StepIn = StepIn()) -> object:
    """To confirm, repeat the step's `effects`. It is refused if they have changed."""
    version = find(request.auth, Version, id)
    return started(versions.take_step(request.auth, version, name, body.effects))
