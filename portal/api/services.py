from datetime import datetime
from typing import Literal

from ninja import Query, Router, Status
from pydantic import AliasPath, Field

from portal.actions import service_rights, services
from portal.api.base import (
    Created,
    In,
    JobRef,
    List,
    Out,
    Paging,
    Request,
    Started,
    Text,
    listed,
    read_from,
    started,
)
from portal.models import Farm, Server
from portal.models.services import Outcome, RightsChange
from portal.queries.lookup import find
from portal.queries.services import farm_services, rights_change, rights_changes
from portal.services.facts import SERVICES
from portal.services.rights import GRANTABLE

router = Router(tags=["service rights"])


class EntryOut(Out):
    account: str
    effect: str
    rights: str
    allows_takeover: bool


class CallerOut(Out):
    server: str
    state: Literal["covered", "uncovered", "needs_reboot", "unknown"]
    reason: str


class ServiceOut(Out):
    name: str
    state: str
    runs_as: str
    descriptor: str
    entries: list[EntryOut]
    is_exempt: bool
    callers: list[CallerOut]


class ServerServicesOut(Out):
    id: int
    name: str
    site: str
    read_at: datetime | None
    error: str
    drift: list[str]
    needs_exemption: bool | None
    services: list[ServiceOut]


class PermissionsOut(Out):
    descriptors: dict[str, str]
    exemptions: list[str] | None


class ServerChangeOut(Out):
    name: str = Field(validation_alias=AliasPath("server", "name"))
    outcome: Outcome
    error: str
    differences: list[str]
    notes: list[str]
    before: PermissionsOut | None
    after: PermissionsOut | None


class RightsChangeOut(Out):
    id: int
    farm: int = read_from("farm_id")
    site: str
    action: str
    account: str
    rights: list[str]
    services: list[str]
    state: str
    job: JobRef
    servers: list[ServerChangeOut] = read_from("rows")


class RightsChangeIn(In):
    action: Literal["grant", "revoke"]
    account: Text
    site: Text = Field("", description="Needed if the farm has several")
    rights: list[Text] = list(GRANTABLE)
    services: list[Text] = list(SERVICES)


class ControlIn(In):
    action: services.Control


@router.get("/farms/{int:id}/services", response=List[ServerServicesOut])
def list_services(request: Request, id: int) -> object:
    """Every server, as it was last read."""
    return {"items": farm_services(find(request.auth, Farm, id)), "next": None}


@router.post("/farms/{int:id}/services/read", response={202: Started})
def read_services(request: Request, id: int) -> object:
    return started(services.read_services(request.auth, find(request.auth, Farm, id)))


@router.post("/servers/{int:id}/accept-drift", response={204: None})
def accept_drift(request: Request, id: int) -> object:
    services.accept_drift(request.auth, find(request.auth, Server, id))
    return Status(204, None)


@router.post("/servers/{int:id}/stream-service", response={202: Started})
def control_stream_service(request: Request, id: int, body: ControlIn) -> object:
    server = find(request.auth, Server, id)
    return started(services.control_stream_service(request.auth, server, body.action))


@router.get("/farms/{int:id}/service-rights", response=List[RightsChangeOut])
def list_rights_changes(request: Request, id: int, paging: Query[Paging]) -> object:
    farm = find(request.auth, Farm, id)
    return listed(request, rights_changes(request.auth).filter(farm=farm), paging)


@router.post("/farms/{int:id}/service-rights", response={202: Created})
def preview_rights_change(request: Request, id: int, body: RightsChangeIn) -> object:
    """Nothing is written until the change is applied."""
    change = service_rights.preview(request.auth, find(request.auth, Farm, id), **body.model_dump())
    assert change.job
    return started(change.job, id=change.pk)


@router.get("/service-rights/{int:id}", response=RightsChangeOut)
def get_rights_change(request: Request, id: int) -> object:
    return rights_change(request.auth, id)


@router.post("/service-rights/{int:id}/apply", response={202: Started})
def apply_rights_change(request: Request, id: int) -> object:
    return started(service_rights.apply(request.auth, find(request.auth, RightsChange, id)))


@router.post("/service-rights/{int:id}/retry", response={202: Started})
def retry_rights_change(request: Request, id: int) -> object:
    return started(service_rights.retry(request.auth, find(request.auth, RightsChange, id)))


@router.post("/service-rights/{int:id}/undo", response={202: Started})
def undo_rights_change(request: Request, id: int) -> object:
    return started(service_rights.undo(request.auth, find(request.auth, RightsChange, id)))
