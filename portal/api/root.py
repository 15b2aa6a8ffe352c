from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.security import HttpBearer

from portal.api import problems
from portal.discovery import declared_in
from portal.models import User
from portal.queries.accounts import owner_of


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return owner_of(token)


api = NinjaAPI(title="pvs-portal", version="1", auth=Token(), docs_url=None, urls_namespace="api")
problems.install(api)
for topic in declared_in("portal.api", "router"):
    api.add_router("", topic)
