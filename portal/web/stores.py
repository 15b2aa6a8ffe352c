from django.db.models import Count
from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import assignments, branches
from portal.actions import stores as actions
from portal.errors import NotFound
from portal.models import Farm, Store, VDisk, Version
from portal.queries.lookup import find, releasing_role
from portal.queries.stores import store_views
from portal.web.base import Request, action, number, page, show, watch


@page
def stores(request: Request) -> HttpResponse:
    return show(request, "stores", views=store_views(request.user))


@page
def vdisk(request: Request, id: int) -> HttpResponse:
    vdisk = find(request.user, VDisk, id)
    if vdisk.deleted_at or not vdisk.store_id:
        raise NotFound(f"{vdisk} no longer exists in PVS. Choose another on the stores page.")
    (view,) = store_views(request.user, vdisk.store_id)
    devices = vdisk.farm.devices.values("collection", "vdisk__name").annotate(count=Count("pk"))
    return show(
        request,
        "store_vdisk",
        vdisk=vdisk,
        view=view,
        row=next(row for row in view.rows if row.vdisk == vdisk),
        warnings=[it for it in view.warnings if it.vdisk in (None, id)],
        devices=devices.order_by("collection", "vdisk__name"),
        assigning_role=releasing_role(vdisk),
    )


@action
def set_replication(request: Request, id: int) -> str:
    store = find(request.user, Store, id)
    actions.set_replication(request.user, store, request.POST.get("replication") == "on")
    return reverse("stores")


@action
def check(request: Request, id: int) -> str:
    return watch(actions.request_check(request.user, find(request.user, Farm, id)))


@action
def replicate(request: Request, id: int) -> str:
    return watch(actions.request_replication(request.user, find(request.user, VDisk, id)))


@action
def assign(request: Request, id: int) -> str:
    vdisk, collection = find(request.user, VDisk, id), request.POST.get("collection", "")
    return watch(assignments.assign_collection(request.user, vdisk, collection))


@action
def branch(request: Request, id: int) -> str:
    user, form = request.user, request.POST
    version, store = find(user, Version, id), find(user, Store, number(form.get("store")))
    return watch(
        branches.branch(user, version, form.get("lineage", ""), form.get("name", ""), store)
    )


urlpatterns = [
    path("stores", stores, name="stores"),
    path("stores/<int:id>/replication", set_replication, name="set_replication"),
    path("stores/vdisks/<int:id>", vdisk, name="store_vdisk"),
    path("farms/<int:id>/check-stores", check, name="check_stores"),
    path("vdisks/<int:id>/replicate", replicate, name="replicate"),
    path("vdisks/<int:id>/assign", assign, name="assign_collection"),
    path("versions/<int:id>/branch", branch, name="branch"),
]
