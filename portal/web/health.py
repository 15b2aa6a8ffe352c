from django.http import HttpResponse
from django.urls import path

from portal.actions import findings as actions
from portal.models import Finding, Lineage, Version
from portal.queries import health as queries
from portal.queries.findings import origin_of
from portal.queries.lookup import find, releasing_role, visible, where
from portal.web.base import Request, action, optional_number, page, paged, show, url_of, watch

CHART_HEIGHT = 100


@page
def health(request: Request) -> HttpResponse:
    user, lineage_id = request.user, optional_number(request.GET.get("lineage"))
    is_accepted = request.GET.get("state") == "accepted"
    findings = queries.findings_in_use(user, is_accepted)
    findings = where(findings, snapshot__version__vdisk__lineage=lineage_id)
    examples = paged(request, queries.one_of_each(findings))
    versions = where(queries.in_use(user), vdisk__lineage=lineage_id)
    points = queries.trend(user, lineage_id)
    peak = max((it.errors + it.warnings for it in points), default=0)
    return show(
        request,
        "health",
        page=examples,
        damages=queries.damages(examples.rows, findings),
        unknown=versions.filter(snapshot=None).select_related("vdisk").order_by("pk"),
        version_count=versions.count(),
        lineages=visible(user, Lineage).order_by("pk"),
        lineage_id=lineage_id,
        is_accepted=is_accepted,
        points=points,
        peak=peak,
        bars=_bars(points, peak),
    )


@page
def finding(request: Request, id: int) -> HttpResponse:
    finding = find(request.user, Finding, id)
    version = finding.snapshot.version
    return show(
        request,
        "finding",
        finding=finding,
        version=version,
        origin=origin_of(finding),
        accepting_role=releasing_role(version.vdisk),
    )


@action
def accept(request: Request, id: int) -> str:
    actions.accept(request.user, find(request.user, Finding, id), request.POST.get("reason", ""))
    return url_of("finding", id)


@action
def reopen(request: Request, id: int) -> str:
    actions.reopen(request.user, find(request.user, Finding, id))
    return url_of("finding", id)


@action
def scan(request: Request, id: int) -> str:
    version = find(request.user, Version, id)
    return watch(actions.request_scan(request.user, version, deep="deep" in request.POST))


def _bars(points: list[queries.Point], peak: int) -> list[tuple[queries.Point, int, int]]:
    """Each point with the height of its errors, and of all its findings."""

    def height(count: int) -> int:
        return -(-count * CHART_HEIGHT // (peak or 1))  # rounded up, so that one in many shows

    return [(it, height(it.errors), height(it.errors + it.warnings)) for it in points]


urlpatterns = [
    path("health", health, name="health"),
    path("findings/<int:id>", finding, name="finding"),
    path("findings/<int:id>/accept", accept, name="accept_finding"),
    path("findings/<int:id>/reopen", reopen, name="reopen_finding"),
    path("versions/<int:id>/scan", scan, name="scan"),
]
