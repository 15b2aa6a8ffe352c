from django.http import HttpResponse
from django.urls import path

from portal.actions import jobs as actions
from portal.models import Job, JobState, Lineage
from portal.queries.audit import search_events
from portal.queries.lookup import find, visible, where
from portal.web.base import Request, action, optional_number, page, paged, show, watch

LOG_LINES = 1000


@page
def jobs(request: Request) -> HttpResponse:
    rows = where(visible(request.user, Job), state=request.GET.get("state")).order_by("-pk")
    listed = paged(request, rows.select_related("created_by"))
    is_live = any(job.is_active for job in listed.rows)
    return show(request, "jobs", jobs=listed, states=JobState.values, is_live=is_live)


@page
def job(request: Request, id: int) -> HttpResponse:
    job = find(request.user, Job, id)
    holders = Job.objects.filter(locks__name__in=job.needs).exclude(pk=id).distinct()
    return show(
        request,
        "job",
        job=job,
        lines=reversed(job.log.order_by("-pk")[:LOG_LINES]),
        waits_for=holders if job.state == JobState.QUEUED else [],
    )


@action
def cancel(request: Request, id: int) -> str:
    job = find(request.user, Job, id)
    actions.cancel(request.user, job)
    return watch(job)


@page
def audit(request: Request) -> HttpResponse:
    lineage_id = optional_number(request.GET.get("lineage"))
    events = search_events(request.user, lineage_id, request.GET.get("q", ""))
    return show(
        request,
        "audit",
        events=paged(request, events),
        lineages=visible(request.user, Lineage).order_by("name"),
        lineage_id=lineage_id,
    )


urlpatterns = [
    path("jobs", jobs, name="jobs"),
    path("jobs/<int:id>", job, name="job"),
    path("jobs/<int:id>/cancel", cancel, name="cancel_job"),
    path("audit", audit, name="audit"),
]
