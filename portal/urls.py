from django.http import HttpResponse
from django.urls import include, path

from portal.api.root import api

urlpatterns = [
    path("alive", lambda request: HttpResponse("alive", content_type="text/plain")),
    path("api/v1/", api.urls),
    path("", include("portal.web.urls")),
]
