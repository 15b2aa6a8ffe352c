from datetime import datetime
from typing import Any

from ninja import Query, Router, Status

from portal.actions import farms, onboarding
from portal.actions.audit import writing
from portal.api.base import (
    Created,
    In,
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
from portal.models import Access, Farm, Job, User
from portal.models.farms import Authentication
from portal.queries.lookup import find, visible

router = Router(tags=["farms"])


class FarmOut(Out):
    id: int
    name: str
    address: str
    server_addresses: dict[str, str]
    username: str
    authentication: Authentication
    pins: list[str]
    allows_changes: bool
    capture_servers: list[str]
    captures_from: int
    captures_until: int
    trial_passed_at: datetime | None
    synced_at: datetime | None
    sync_error: str


class ServerOut(Out):
    id: int
    name: str
    fqdn: str
    address: str
    site: str
    status: str
    seen_at: datetime | None
    problem: str
    captures: bool
    self_test: list[dict[str, Any]]


class StoreOut(Out):
    id: int
    name: str
    path: str
    free_mb: int | None


class DeviceOut(Out):
    id: int
    name: str
    collection: str
    type: Access
    vdisk: int | None = read_from("vdisk_id")
    running_version: int | None


class FarmIn(In):
    name: Text
    address: Text
    username: Text
    password: Text = ""
    authentication: Authentication = Authentication.NTLM
    ca_certificate: Text = ""
    pins: list[Text] = []
    allows_changes: bool = False
    server_addresses: dict[Text, Text] = {}
    capture_servers: list[Text] | None = None  # None leaves them as they are


@router.get("/farms", response=List[FarmOut])
def list_farms(request: Request, paging: Query[Paging]) -> object:
    return listed(request, visible(request.auth, Farm), paging)


@router.post("/farms", response={202: Created})
def add_farm(request: Request, body: FarmIn) -> object:
    farm = Farm()
    job = _save(request.auth, farm, body)
    return started(job, id=farm.pk)


@router.put("/farms/{int:id}", response={202: Started})
def change_farm(request: Request, id: int, body: FarmIn) -> object:
    """Without `password` it keeps the stored one, unless the connection changes."""
    return started(_save(request.auth, find(request.auth, Farm, id), body))


@router.delete("/farms/{int:id}", response={204: None})
def remove_farm(request: Request, id: int) -> object:
    """Only one of which no vDisk was ever seen."""
    farms.remove_farm(request.auth, find(request.auth, Farm, id))
    return Status(204, None)


@router.post("/farms/{int:id}/sync", response={202: Started})
def sync_farm(request: Request, id: int) -> object:
    return started(farms.sync_farm(request.auth, find(request.auth, Farm, id)))


@router.post("/farms/{int:id}/self-test", response={202: Started})
def run_self_test(request: Request, id: int) -> object:
    return started(farms.run_self_test(request.auth, find(request.auth, Farm, id)))


@router.get("/farms/{int:id}/servers", response=List[ServerOut])
def list_servers(request: Request, id: int, paging: Query[Paging]) -> object:
    return listed(request, find(request.auth, Farm, id).servers.all(), paging)


@router.get("/farms/{int:id}/stores", response=List[StoreOut])
def list_stores(request: Request, id: int, paging: Query[Paging]) -> object:
    return listed(request, find(request.auth, Farm, id).stores.all(), paging)


@router.get("/farms/{int:id}/devices", response=List[DeviceOut])
def list_devices(request: Request, id: int, paging: Query[Paging]) -> object:
    return listed(request, find(request.auth, Farm, id).devices.all(), paging)


@writing()
def _save(user: User, farm: Farm, body: FarmIn) -> Job:
    job = farms.save_farm(user, farm, **body.model_dump(exclude={"capture_servers"}))
    if body.capture_servers is not None:
        hours = farm.captures_from, farm.captures_until
        onboarding.choose_capturing(user, farm, body.capture_servers, *hours)
    return job
