from django.http import HttpResponse
from django.urls import path

from portal.models import Farm, Lineage
from portal.queries.audit import search_events
from portal.queries.lookup import find, visible
from portal.queries.overview import describe_versions, history_progress, needs_attention, site_table
from portal.queries.values import values_of
from portal.web.base import Request, page, paged, show


@page
def overview(request: Request) -> HttpResponse:
    environments, rows = site_table(request.user)
    return show(
        request,
        "overview",
        environments=environments,
        rows=rows,
        attention=needs_attention(request.user),
        history=history_progress(request.user),
        has_farm=visible(request.user, Farm).exists(),
    )


@page
def lineage(request: Request, id: int) -> HttpResponse:
    lineage = find(request.user, Lineage, id)
    discarded = lineage.vdisks.filter(is_retired=True, promotions=None).exclude(deleted_at=None)
    vdisks = lineage.vdisks.exclude(pk__in=discarded).select_related("environment", "farm")
    vdisks = vdisks.order_by("is_retired", "environment__position", "-pk")
    columns = [
        {
            "vdisk": vdisk,
            "values": values_of(vdisk),
            "versions": describe_versions(
                list(vdisk.versions.select_related("parent", "created_by").order_by("-pk"))
            ),
        }
        for vdisk in vdisks
    ]
    events = paged(request, search_events(request.user, lineage.pk))
    return show(request, "lineage", lineage=lineage, columns=columns, events=events)


urlpatterns = [
    path("", overview, name="overview"),
    path("lineages/<int:id>", lineage, name="lineage"),
]
