from django.http import HttpResponse

from portal.actions import captures, versions
from portal.models import Access, Finding, VDisk, Version
from portal.queries.gates.release import release_gates
from portal.queries.lookup import find, releasing_role
from portal.queries.overview import describe_versions
from portal.web.base import Request, action, page, paged, show, watch


@page
def version(request: Request, id: int) -> HttpResponse:
    version = find(request.user, Version, id)
    vdisk = version.vdisk
    is_open = version.access != Access.PRODUCTION and not (version.deleted_at or version.promotion)
    return show(
        request,
        "version",
        version=version,
        view=describe_versions([version])[0],
        findings=paged(request, Finding.objects.filter(snapshot=version.snapshot_id)),
        devices=[] if version.deleted_at else vdisk.devices.filter(running_version=version.number),
        is_open=is_open,
        is_booting=version == (vdisk.override() or vdisk.top_released()),
        releasing_role=releasing_role(vdisk),
        gates=release_gates(version, Access.PRODUCTION, request.user, {}) if is_open else [],
    )


@action
def create(request: Request, id: int) -> str:
    vdisk, description = find(request.user, VDisk, id), request.POST.get("description", "")
    return watch(versions.create_version(request.user, vdisk, description))


@action
def capture(request: Request, id: int) -> str:
    return watch(captures.request_capture(request.user, find(request.user, Version, id)))


@action
def scan(request: Request, id: int) -> str:
    version = find(request.user, Version, id)
    return watch(captures.request_scan(request.user, version, deep="deep" in request.POST))


@action
def release(request: Request, id: int) -> str:
    version = find(request.user, Version, id)
    return watch(versions.release_version(request.user, version, request.POST.get("access", "")))


@action
def roll_back(request: Request, id: int) -> str:
    return watch(versions.roll_back(request.user, find(request.user, Version, id)))
