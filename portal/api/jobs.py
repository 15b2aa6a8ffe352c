from datetime import datetime
from typing import Any

from ninja import Query, Router

from portal.actions import jobs
from portal.api.base import Id, JobRef, List, Out, Paging, Request, Text, listed, read_from
from portal.models import Job, JobKind, JobState
from portal.queries.audit import search_events
from portal.queries.lookup import find, visible, where

router = Router(tags=["jobs and audit"])


class JobOut(JobRef):
    kind: JobKind
    title: str
    vdisk: int | None = read_from("vdisk_id")
    step: str
    progress: float
    error: str
    attempt: int
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class LogLineOut(Out):
    id: int
    at: datetime
    text: str


class AuditEventOut(Out):
    id: int
    at: datetime
    actor: str
    action: str
    summary: str
    lineage: int | None = read_from("lineage_id")
    refs: dict[str, Any]
    hash: str


class AuditFilter(Paging):
    lineage: Id | None = None
    promotion: Id | None = None
    q: Text = ""


@router.get("/jobs", response=List[JobOut])
def list_jobs(
    request: Request,
    paging: Query[Paging],
    state: JobState | None = None,
    lineage: Id | None = None,
) -> object:
    rows = visible(request.auth, Job).order_by("-pk")
    return listed(request, where(rows, state=state, vdisk__lineage=lineage), paging)


@router.get("/jobs/{int:id}", response=JobOut)
def get_job(request: Request, id: int) -> object:
    return find(request.auth, Job, id)


@router.get("/jobs/{int:id}/log", response=List[LogLineOut])
def get_log(request: Request, id: int, paging: Query[Paging]) -> object:
    """To follow it, pass the last line's id as `after`."""
    return listed(request, find(request.auth, Job, id).log.all(), paging)


@router.post("/jobs/{int:id}/cancel", response=JobOut)
def cancel_job(request: Request, id: int) -> object:
    """A running job stops at its next safe point, and cleans up."""
    job = find(request.auth, Job, id)
    jobs.cancel(request.auth, job)
    return job


@router.get("/audit-events", response=List[AuditEventOut])
def list_audit_events(request: Request, only: Query[AuditFilter]) -> object:
    """Newest first."""
    events = search_events(request.auth, only.lineage, only.q)
    return listed(request, where(events, refs__promotion=only.promotion), only)
