from django.urls import path, reverse

from portal.actions import change_control, flags, releases, rollbacks
from portal.models import Flag, Version
from portal.queries.lookup import find
from portal.web.base import Request, action, optional_moment, optional_number, url_of, watch


@action
def release(request: Request, id: int) -> str:
    version, form = find(request.user, Version, id), request.POST
    at = optional_moment(form.get("at"))
    access, emergency = form.get("access", ""), form.get("emergency")
    if "snapshot" in form:
        releases.require_as_shown(version, optional_number(form.get("snapshot")))
    job = releases.release_version(request.user, version, access, at, emergency)
    return url_of("version", id) if at else watch(job)


@action
def waive(request: Request, id: int) -> str:
    version, form = find(request.user, Version, id), request.POST
    releases.waive_by_hand(request.user, version, form.get("leftover", ""), form.get("reason", ""))
    return url_of("version", id)


@action
def roll_back(request: Request, id: int) -> str:
    return watch(rollbacks.roll_back(request.user, find(request.user, Version, id)))


@action
def review(request: Request, id: int) -> str:
    flag = find(request.user, Flag, id)
    flags.review(request.user, flag, request.POST.get("note", ""))
    return url_of("version", flag.version_id)


@action
def carry_back(request: Request, id: int) -> str:
    promotion, _ = flags.carry_back(request.user, find(request.user, Flag, id))
    return url_of("promotion", promotion.pk)


@action
def set_policy(request: Request) -> str:
    change_control.set_policy(request.user, "requires_ticket" in request.POST)
    return reverse("settings")


urlpatterns = [
    path("versions/<int:id>/release", release, name="release_version"),
    path("versions/<int:id>/waive", waive, name="waive_by_hand"),
    path("versions/<int:id>/roll-back", roll_back, name="roll_back_version"),
    path("flags/<int:id>/review", review, name="review_flag"),
    path("flags/<int:id>/carry-back", carry_back, name="carry_back"),
    path("settings/policy", set_policy, name="policy"),
]
