from django.http import HttpResponse
from django.urls import path

from portal.api.root import api
from portal.discovery import declared_in

urlpatterns = [
    path("alive", lambda request: HttpResponse("alive", content_type="text/plain")),
    path("api/v1/", api.urls),
    *(route for routes in declared_in("portal.web", "urlpatterns") for route in routes),
]
