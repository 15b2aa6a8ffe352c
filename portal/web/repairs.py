from django.http import HttpResponse
from django.urls import path

from portal.actions import repairs
from portal.models import Donor, DonorSearch, Finding
from portal.queries.lookup import find
from portal.web.base import Request, action, page, show, url_of


@action
def find_donors(request: Request, id: int) -> str:
    search, _ = repairs.find_donors(request.user, find(request.user, Finding, id))
    return url_of("donors", search.pk)


@action
def repair_parent(request: Request, id: int) -> str:
    search, _ = repairs.repair_parent(request.user, find(request.user, Finding, id))
    return url_of("donors", search.pk)


@page
def donors(request: Request, id: int) -> HttpResponse:
    search = find(request.user, DonorSearch, id)
    rows = search.donors.select_related("snapshot__version__vdisk").order_by("pk")
    override, top = search.vdisk.override(), search.vdisk.top_released()
    return show(
        request,
        "donors",
        search=search,
        job=search.job,
        donors=[donor for donor in rows if not donor.refusal],
        refused=[donor for donor in rows if donor.refusal],
        override=override if override != top else None,
    )


@action
def create_repair(request: Request, id: int) -> str:
    donor = find(request.user, Donor, id)
    promotion, _ = repairs.create_repair(request.user, donor, "keep" in request.POST)
    return url_of("promotion", promotion.pk)


urlpatterns = [
    path("findings/<int:id>/donors", find_donors, name="find_donors"),
    path("findings/<int:id>/repair-parent", repair_parent, name="repair_parent"),
    path("donor-searches/<int:id>", donors, name="donors"),
    path("donors/<int:id>/repair", create_repair, name="create_repair"),
]
