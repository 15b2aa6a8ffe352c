from django.http import HttpResponse
from django.urls import path

from portal.actions import findings as actions
from portal.models import Finding, Version
from portal.queries.lookup import find, visible
from portal.queries.overview import site_table
from portal.web.base import Request, action, page, paged, show, watch


@page
def health(request: Request) -> HttpResponse:
    cells = [cell for _, cells in site_table(request.user)[1] for cell in cells if cell]
    snapshots = [cell.booting.version.snapshot_id for cell in cells if cell.booting]
    findings = visible(request.user, Finding).filter(snapshot__in=snapshots)
    findings = findings.exclude(severity="note").select_related("snapshot__version__vdisk")
    unknown = [cell for cell in cells if not (cell.booting and cell.booting.version.snapshot_id)]
    return show(request, "health", findings=paged(request, findings), unknown=unknown, cells=cells)


@action
def scan(request: Request, id: int) -> str:
    version = find(request.user, Version, id)
    return watch(actions.request_scan(request.user, version, deep="deep" in request.POST))


urlpatterns = [
    path("health", health, name="health"),
    path("versions/<int:id>/scan", scan, name="scan"),
]
