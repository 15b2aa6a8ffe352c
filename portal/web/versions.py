from django.http import HttpResponse
from django.urls import path

from portal.actions import captures, versions
from portal.models import Finding, VDisk, Version
from portal.queries.lookup import find
from portal.queries.overview import describe_versions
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


urlpatterns = [
    path("vdisks/<int:id>/new-version", create, name="new_version"),
    path("versions/<int:id>", version, name="version"),
    path("versions/<int:id>/capture", capture, name="capture"),
]
