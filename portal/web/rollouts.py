from django.db.models import Func, IntegerField
from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import rollouts as actions
from portal.models import ChangeSet, Job, JobKind, VDisk
from portal.queries import rollouts
from portal.queries.lookup import find, visible
from portal.web.base import Request, action, number, page, paged, show, url_of


@page
def change_sets(request: Request) -> HttpResponse:
    rows = (
        visible(request.user, ChangeSet)
        .select_related("created_by", "comparison__after__version__vdisk")
        .defer("picked", "comparison__after__facts")
        .annotate(size=Func("picked", function="cardinality", output_field=IntegerField()))
    )
    shown = paged(request, rows.order_by("-pk"))
    return show(request, "change_sets", change_sets=shown, targets=rollouts.targets(request.user))


@page
def rollout(request: Request, id: int) -> HttpResponse:
    change_set = find(request.user, ChangeSet, id)
    stands = rollouts.rollout(request.user, change_set)
    checks = visible(request.user, Job).filter(kind=JobKind.CHECK_ROLLOUT)
    return show(
        request,
        "rollout",
        change_set=change_set,
        stands=stands,
        job=checks.filter(parameters__change_set=id).order_by("pk").last(),
        is_stale=any(it.snapshot and not it.presence for it in stands),
    )


@action
def check(request: Request, id: int) -> str:
    actions.check_rollout(request.user, find(request.user, ChangeSet, id))
    return url_of("rollout", id)


@action
def roll_out(request: Request) -> str:
    user, form = request.user, request.POST
    change_sets = [find(user, ChangeSet, number(id)) for id in form.getlist("change_set")]
    vdisks = [find(user, VDisk, number(id)) for id in form.getlist("vdisk")]
    (first, _), *more = actions.roll_out(user, change_sets, vdisks, "keep" in form)
    return reverse("promotions") if more else url_of("promotion", first.pk)


urlpatterns = [
    path("change-sets", change_sets, name="change_sets"),
    path("change-sets/<int:id>/rollout", rollout, name="rollout"),
    path("change-sets/<int:id>/rollout/check", check, name="check_rollout"),
    path("promotions/new", roll_out, name="new_promotion"),
]
