from itertools import groupby

from django.http import HttpResponse, JsonResponse
from django.urls import path
from django.utils.timezone import get_current_timezone_name

from portal.actions import onboarding
from portal.models import Farm, Job, JobKind, Version
from portal.queries.lookup import find
from portal.queries.onboarding import preflight_report, trial_candidates
from portal.queries.servers import TRIALS, latest_trial
from portal.web.base import Request, action, number, optional_number, page, show, url_of


@page
def setup(request: Request, id: int) -> HttpResponse:
    farm = find(request.user, Farm, id)
    active = farm.jobs.filter(kind__in=[JobKind.SYNC, *TRIALS], state__in=Job.ACTIVE)
    return show(
        request,
        "farm",
        farm=farm,
        # A scheduled sync must not reload the page under someone who is filling it in.
        job=active.exclude(kind=JobKind.SYNC, created_by=None).order_by("pk").first(),
        servers=farm.servers.order_by("name"),
        hours=range(24),
        time_zone=get_current_timezone_name(),
        trial=latest_trial(farm),
        candidates=[next(rows) for _, rows in groupby(trial_candidates(farm), lambda it: it.vdisk)],
        free=farm.vdisks.filter(lineage=None, deleted_at=None).count(),
    )


@action
def capturing(request: Request, id: int) -> str:
    hours = number(request.POST.get("from")), number(request.POST.get("until"))
    farm = find(request.user, Farm, id)
    onboarding.choose_capturing(request.user, farm, request.POST.getlist("server"), *hours)
    return url_of("farm_setup", id)


@action
def preflight(request: Request, id: int) -> str:
    onboarding.request_preflight(request.user, find(request.user, Farm, id))
    return url_of("farm_setup", id)


@page
def report(request: Request, id: int) -> HttpResponse:
    return JsonResponse(
        preflight_report(find(request.user, Farm, id)),
        json_dumps_params={"indent": 2},
        headers={"Content-Disposition": 'attachment; filename="preflight.json"'},
    )


@action
def trial(request: Request, id: int) -> str:
    user, chosen = request.user, optional_number(request.POST.get("version"))
    version = None if chosen is None else find(user, Version, chosen)
    onboarding.request_trial(user, find(user, Farm, id), version)
    return url_of("farm_setup", id)


urlpatterns = [
    path("farms/<int:id>", setup, name="farm_setup"),
    path("farms/<int:id>/capturing", capturing, name="choose_capturing"),
    path("farms/<int:id>/preflight", preflight, name="preflight"),
    path("farms/<int:id>/preflight.json", report, name="preflight_report"),
    path("farms/<int:id>/trial-capture", trial, name="trial_capture"),
]
