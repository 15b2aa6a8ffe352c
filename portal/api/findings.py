from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from ninja import Query, Router

from portal.actions import findings as actions
from portal.api.base import Id, In, List, Out, Paging, Request, Started, Text, listed, started
from portal.errors import Refused
from portal.models import Finding, Snapshot, Version
from portal.queries import health
from portal.queries.findings import Origin, origin_of, origins_of
from portal.queries.lookup import find, where

router = Router(tags=["health"])
Severity = Literal["note", "warning", "error"]


class VersionNamed(Out):
    id: int
    vdisk: str
    number: int


class HeirOut(Out):
    first: VersionNamed
    last: VersionNamed
    finding: int
    is_current: bool


class OriginOut(Out):
    first_bad: VersionNamed
    last_good: VersionNamed | None
    unknown: list[VersionNamed]
    heirs: list[HeirOut]


class AcceptanceOut(Out):
    reason: str
    accepted_by: str | None
    accepted_at: datetime


class FindingOut(Out):
    id: int
    version: int
    kind: str
    severity: Severity
    path: str
    message: str
    is_new: bool
    origin: OriginOut
    acceptance: AcceptanceOut | None


class PointOut(Out):
    at: datetime
    errors: int
    warnings: int


class ScanIn(In):
    deep: bool = False


class AcceptIn(In):
    reason: Text


@router.post("/versions/{int:id}/scan", response={202: Started})
def scan_version(request: Request, id: int, body: ScanIn = ScanIn()) -> object:
    return started(actions.request_scan(request.auth, find(request.auth, Version, id), body.deep))


@router.get("/versions/{int:id}/findings", response=List[FindingOut])
def list_findings(request: Request, id: int, paging: Query[Paging]) -> object:
    return _listed(request, _snapshot(request, id).findings.all(), paging)


@router.get("/versions/{int:id}/facts", response=dict[str, Any])
def get_facts(request: Request, id: int) -> object:
    return _snapshot(request, id).facts


@router.get("/findings", response=List[FindingOut])
def list_findings_in_use(
    request: Request,
    paging: Query[Paging],
    lineage: Id | None = None,
    severity: Severity | None = None,
    accepted: bool = False,
) -> object:
    """Errors and warnings in the versions that devices boot, and in those not yet released."""
    rows = health.findings_in_use(request.auth, accepted)
    rows = where(rows, snapshot__version__vdisk__lineage=lineage, severity=severity)
    return _listed(request, rows, paging)


@router.get("/findings/trend", response=List[PointOut])
def get_trend(request: Request, lineage: Id | None = None) -> object:
    return {"items": health.trend(request.auth, lineage), "next": None}


@router.get("/findings/{int:id}", response=FindingOut)
def get_finding(request: Request, id: int) -> object:
    finding = find(request.auth, Finding, id)
    return _present(finding, origin_of(finding))


@router.post("/findings/{int:id}/accept", response=FindingOut)
def accept_finding(request: Request, id: int, body: AcceptIn) -> object:
    actions.accept(request.auth, find(request.auth, Finding, id), body.reason)
    return get_finding(request, id)


@router.post("/findings/{int:id}/reopen", response=FindingOut)
def reopen_finding(request: Request, id: int) -> object:
    actions.reopen(request.auth, find(request.auth, Finding, id))
    return get_finding(request, id)


def _snapshot(request: Request, id: int) -> Snapshot:
    version = find(request.auth, Version, id)
    if version.snapshot is None:  # an empty list would read as healthy
        raise Refused(f"{version} has not been captured, so nothing is known of it. Capture it.")
    return version.snapshot


def _listed(request: Request, rows: QuerySet[Finding], paging: Paging) -> dict[str, object]:
    rows = rows.select_related("snapshot", "acceptance__accepted_by").defer("snapshot__facts")
    page: dict[str, Any] = listed(request, rows, paging)
    origins = origins_of(page["items"])
    return {**page, "items": [_present(it, origins[it.pk]) for it in page["items"]]}


def _present(finding: Finding, origin: Origin) -> FindingOut:
    heirs = [
        HeirOut(
            first=_named(it.first),
            last=_named(it.last),
            finding=it.finding_id,
            is_current=it.is_current,
        )
        for it in origin.heirs
    ]
    acceptance = finding.acceptance
    return FindingOut.model_validate(
        {
            **{name: getattr(finding, name) for name in ("kind", "severity", "path", "message")},
            "id": finding.pk,
            "version": finding.snapshot.version_id,
            "is_new": origin.is_new,
            "origin": {
                "first_bad": _named(origin.first_bad),
                "last_good": origin.last_good and _named(origin.last_good),
                "unknown": [_named(it) for it in origin.unknown],
                "heirs": heirs,
            },
            "acceptance": acceptance
            and {
                "reason": acceptance.reason,
                "accepted_by": acceptance.accepted_by and str(acceptance.accepted_by),
                "accepted_at": acceptance.accepted_at,
            },
        }
    )


def _named(version: Version) -> VersionNamed:
    return VersionNamed(id=version.pk, vdisk=version.vdisk.name, number=version.number)
