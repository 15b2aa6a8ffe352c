from django.http import HttpResponse
from django.urls import path

from portal.actions import copies
from portal.errors import NotFound
from portal.models import Device, Promotion, User, VDisk, Version
from portal.queries.copies import (
    EFFECTS,
    carriable,
    carried_by_default,
    carried_ids,
    copy_of,
    differences,
)
from portal.queries.lookup import find
from portal.web.base import Request, action, number, optional_number, page, paged, show, url_of


@action
def create(request: Request, id: int) -> str:
    user, form = request.user, request.POST
    version, vdisk = find(user, Version, id), find(user, VDisk, number(form.get("vdisk")))
    promotion, _ = copies.create_copy_promotion(user, version, vdisk, form.get("name", ""), None)
    return url_of("promotion", promotion.pk)


@page
def effect(request: Request, id: int, effect: str) -> HttpResponse:
    promotion = find(request.user, Promotion, id)
    copy = copy_of(promotion)
    if effect not in EFFECTS:
        raise NotFound("A copy has no such list. Open its promotion again.")
    rows = paged(request, differences(copy, effect))
    can_edit = promotion.state in Promotion.UNAPPLIED and request.user.has_role("operator")
    shown = carriable(copy).filter(pk__in=[row.pk for row in rows.rows])
    return show(
        request,
        "copy_differences",
        promotion=promotion,
        copy=copy,
        effect=effect,
        rows=rows,
        carried=carried_ids(promotion),
        carriable=set(shown.values_list("pk", flat=True)) if can_edit else set(),
    )


@action
def carry(request: Request, id: int) -> str:
    """A form shows one page of one list. What was chosen elsewhere stays chosen."""
    promotion, form = find(request.user, Promotion, id), request.POST
    copy = copy_of(promotion)
    chosen = carried_ids(promotion) & set(carriable(copy).values_list("pk", flat=True))
    if "all" in form:
        chosen |= set(carried_by_default(copy).values_list("pk", flat=True))
    else:
        chosen -= set(map(number, form.getlist("shown")))
        chosen |= set(map(number, form.getlist("change")))
    copies.carry(request.user, promotion, sorted(chosen))
    return url_of("promotion", id)


@action
def assign(request: Request, id: int) -> str:
    user = request.user
    copies.assign_copy(user, find(user, Promotion, id), _device(user, request.POST.get("pilot")))
    return url_of("promotion", id)


def _device(user: User, text: str | None) -> Device | None:
    id = optional_number(text)
    return None if id is None else find(user, Device, id)


urlpatterns = [
    path("versions/<int:id>/copy", create, name="new_copy_promotion"),
    path("promotions/<int:id>/copy/carry", carry, name="copy_carry"),
    path("promotions/<int:id>/copy/assign", assign, name="copy_assign"),
    path("promotions/<int:id>/copy/differences/<slug:effect>", effect, name="copy_differences"),
]
