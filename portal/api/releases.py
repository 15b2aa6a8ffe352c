from typing import Annotated, Literal

from ninja import Router
from pydantic import BeforeValidator

from portal.actions import releases
from portal.api.base import In, Request, Started, started
from portal.models import Version
from portal.queries.lookup import find

router = Router(tags=["releases"])


class ReleaseIn(In):
    access: Annotated[Literal["test", "production"], BeforeValidator(lambda it: str(it).lower())]


@router.post("/versions/{int:id}/release", response={202: Started})
def release_version(request: Request, id: int, body: ReleaseIn) -> object:
    """Captures what it releases, and waits for replication."""
    version = find(request.auth, Version, id)
    return started(releases.release_version(request.auth, version, body.access))


@router.post("/versions/{int:id}/rollback", response={202: Started})
def roll_back_version(request: Request, id: int) -> object:
    """Sets PVS's override to the version before this one."""
    return started(releases.roll_back(request.auth, find(request.auth, Version, id)))
