from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Query, Router
from pydantic import BeforeValidator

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
from portal.errors import Refused
from portal.models import Access, Snapshot, VDisk, Version
from portal.queries.lookup import find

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
    is_pending: bool
    is_replicated: bool
    replicas: dict[str, str]
    device_count: int


class FindingOut(Out):
    id: int
    kind: str
    severity: Literal["note", "warning", "error"]
    path: str
    message: str


class VersionIn(In):
    description: Text = ""


class ReleaseIn(In):
    access: Annotated[Literal["test", "production"], BeforeValidator(lambda it: str(it).lower())]


class ScanIn(In):
    deep: bool = False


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


@router.post("/versions/{int:id}/release", response={202: Started})
def release_version(request: Request, id: int, body: ReleaseIn) -> object:
    """Captures what it releases, and waits for replication."""
    version = find(request.auth, Version, id)
    return started(versions.release_version(request.auth, version, body.access))


@router.post("/versions/{int:id}/rollback", response={202: Started})
def roll_back_version(request: Request, id: int) -> object:
    """Sets PVS's override to the version before this one."""
    return started(versions.roll_back(request.auth, find(request.auth, Version, id)))


@router.post("/versions/{int:id}/capture", response={202: Started})
def capture_version(request: Request, id: int) -> object:
    return started(captures.request_capture(request.auth, find(request.auth, Version, id)))


@router.post("/versions/{int:id}/scan", response={202: Started})
def scan_version(request: Request, id: int, body: ScanIn = ScanIn()) -> object:
    return started(captures.request_scan(request.auth, find(request.auth, Version, id), body.deep))


@router.get("/versions/{int:id}/findings", response=List[FindingOut])
def list_findings(request: Request, id: int, paging: Query[Paging]) -> object:
    return listed(request, _snapshot(request, id).findings.all(), paging)


@router.get("/versions/{int:id}/facts", response=dict[str, Any])
def get_facts(request: Request, id: int) -> object:
    return _snapshot(request, id).facts


def _snapshot(request: Request, id: int) -> Snapshot:
    version = find(request.auth, Version, id)
    if version.snapshot is None:  # an empty list would read as healthy
        raise Refused(f"{version} has not been captured, so nothing is known of it. Capture it.")
    return version.snapshot
