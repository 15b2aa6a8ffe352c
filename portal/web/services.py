from typing import get_args

from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import service_rights, services
from portal.models import Farm, Job, JobKind, Server
from portal.models.services import RightsChange
from portal.queries import services as queries
from portal.queries.lookup import find, visible
from portal.services.facts import SERVICES
from portal.services.rights import GRANTABLE
from portal.web.base import Request, action, optional_number, page, paged, show, url_of, watch

STEPS = {"apply": service_rights.apply, "retry": service_rights.retry, "undo": service_rights.undo}


@page
def overview(request: Request) -> HttpResponse:
    farms = visible(request.user, Farm).order_by("pk")
    id = optional_number(request.GET.get("farm"))
    farm = farms.first() if id is None else find(request.user, Farm, id)
    servers = queries.farm_services(farm) if farm else []
    jobs = visible(request.user, Job).filter(farm=farm, state__in=Job.ACTIVE)
    return show(
        request,
        "services",
        farms=farms,
        farm=farm,
        servers=servers,
        changes=paged(request, queries.rights_changes(request.user).filter(farm=farm)),
        job=jobs.filter(kind=JobKind.READ_SERVICES).exclude(created_by=None).first(),
    )


@page
def new_change(request: Request, id: int) -> HttpResponse:
    farm = find(request.user, Farm, id)
    sites = sorted({server.site for server in farm.servers.all()})
    return show(
        request, "new_rights_change", farm=farm, sites=sites, rights=GRANTABLE, services=SERVICES
    )


@page
def change(request: Request, id: int) -> HttpResponse:
    return show(request, "rights_change", change=queries.rights_change(request.user, id))


@action
def read(request: Request, id: int) -> str:
    services.read_services(request.user, find(request.user, Farm, id))
    return _page_of(id)


@action
def preview(request: Request, id: int) -> str:
    change = service_rights.preview(
        request.user,
        find(request.user, Farm, id),
        **{name: request.POST.get(name, "") for name in ("site", "action", "account")},
        rights=request.POST.getlist("rights"),
        services=request.POST.getlist("services"),
    )
    return url_of("rights_change", change.pk)


@action
def take_step(request: Request, id: int, step: str) -> str:
    STEPS[step](request.user, find(request.user, RightsChange, id))
    return url_of("rights_change", id)


@action
def accept_drift(request: Request, id: int) -> str:
    server = find(request.user, Server, id)
    services.accept_drift(request.user, server)
    return _page_of(server.farm_id)


@action
def control(request: Request, id: int, verb: services.Control) -> str:
    return watch(
        services.control_stream_service(request.user, find(request.user, Server, id), verb)
    )


def _page_of(farm_id: int) -> str:
    return f"{reverse('services')}?farm={farm_id}"


urlpatterns = [
    path("services", overview, name="services"),
    path("farms/<int:id>/services/read", read, name="read_services"),
    path("farms/<int:id>/service-rights/new", new_change, name="new_rights_change"),
    path("farms/<int:id>/service-rights", preview, name="preview_rights"),
    path("service-rights/<int:id>", change, name="rights_change"),
    *(
        path(f"service-rights/<int:id>/{step}", take_step, {"step": step}, name=f"{step}_rights")
        for step in STEPS
    ),
    path("servers/<int:id>/accept-drift", accept_drift, name="accept_drift"),
    *(
        path(
            f"servers/<int:id>/stream-service/{verb}",
            control,
            {"verb": verb},
            name=f"{verb}_stream",
        )
        for verb in get_args(services.Control)
    ),
]
