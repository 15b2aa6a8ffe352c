from django.urls import path

from portal.actions import releases
from portal.models import Version
from portal.queries.lookup import find
from portal.web.base import Request, action, watch


@action
def release(request: Request, id: int) -> str:
    version = find(request.user, Version, id)
    return watch(releases.release_version(request.user, version, request.POST.get("access", "")))


@action
def roll_back(request: Request, id: int) -> str:
    return watch(releases.roll_back(request.user, find(request.user, Version, id)))


urlpatterns = [
    path("versions/<int:id>/release", release, name="release_version"),
    path("versions/<int:id>/roll-back", roll_back, name="roll_back_version"),
]
