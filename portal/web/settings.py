from django.http import HttpResponse
from django.urls import path

from portal.models import Environment, Farm, Lineage, User
from portal.queries.lookup import visible
from portal.web.base import Request, admin, page, show


@page
def settings(request: Request) -> HttpResponse:
    user = admin(request)
    return show(
        request,
        "settings",
        farms=visible(user, Farm).order_by("pk"),
        environments=visible(user, Environment).prefetch_related("values__lineage"),
        lineages=visible(user, Lineage).prefetch_related("vdisks").order_by("pk"),
        users=visible(user, User).order_by("username"),
    )


urlpatterns = [
    path("settings", settings, name="settings"),
]
