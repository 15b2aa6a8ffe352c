from django.http import HttpResponse
from django.urls import path

from portal.actions import captures, versions
from portal.models import Finding, VDisk, Version
from portal.queries.lookup import find
from portal.queries.overview import describe_versions
from portal.queries.version_steps import step_for
from portal.web.base import Request, action, page, paged, show, watch


@page
def version(request: Request, id: int) -> HttpResponse:
    version = find(request.user, Version, id)
    vdisk = version.vdisk
    return show(
        request,
        "version",
        version=version,
        view=describe_versions([version])[0],
        findings=paged(request, Finding.objects.filter(snapshot=version.snapshot_id)),
        devices=[] if version.deleted_at else vdisk.devices.filter(running_version=version.number),
    )


@action
def create(request: Request, id: int) -> str:
    vdisk, description = find(request.user, VDisk, id), request.POST.get("description", "")
    return watch(versions.create_version(request.user, vdisk, description))


@action
def capture(request: Request, id: int) -> str:
    return watch(captures.request_capture(request.user, find(request.user, Version, id)))


@action
def describe(request: Request, id: int) -> str:
    version, description = find(request.user, Version, id), request.POST.get("description", "")
    return watch(versions.describe_version(request.user, version, description))


@page
def step(request: Request, id: int, name: str) -> HttpResponse:
    version = find(request.user, Version, id)
    return show(request, "version_step", version=version, step=step_for(version, name))


@action
def take_step(request: Request, id: int, name: str) -> str:
    version, effects = find(request.user, Version, id), request.POST.getlist("effect")
    return watch(versions.take_step(request.user, version, name, effects))


urlpatterns = [
    path("vdisks/<int:id>/new-version", create, name="new_version"),
    path("versions/<int:id>", version, name="version"),
    path("versions/<int:id>/capture", capture, name="capture"),
    path("versions/<int:id>/describe", describe, name="describe_version"),
    path("versions/<int:id>/steps/<slug:name>", step, name="version_step"),
    path("versions/<int:id>/steps/<slug:name>/take", take_step, name="take_version_step"),
]
