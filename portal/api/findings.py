from typing import Any, Literal

from ninja import Query, Router

from portal.actions import findings as actions
from portal.api.base import In, List, Out, Paging, Request, Started, listed, started
from portal.errors import Refused
from portal.models import Snapshot, Version
from portal.queries.lookup import find

router = Router(tags=["health"])


class FindingOut(Out):
    id: int
    kind: str
    severity: Literal["note", "warning", "error"]
    path: str
    message: str


class ScanIn(In):
    deep: bool = False


@router.post("/versions/{int:id}/scan", response={202: Started})
def scan_version(request: Request, id: int, body: ScanIn = ScanIn()) -> object:
    return started(actions.request_scan(request.auth, find(request.auth, Version, id), body.deep))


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
