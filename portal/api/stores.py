from datetime import datetime

from ninja import Query, Router
from pydantic import Field

from portal.actions import assignments, branches, stores
from portal.api.base import Id, In, List, Out, Paging, Request, Started, Text, listed, started
from portal.models import Farm, Store, User, VDisk, Version
from portal.queries.lookup import find, visible
from portal.queries.stores import StoreView, StoreWarning, VersionRow, store_views

router = Router(tags=["stores"])


class StoreOut(Out):
    id: int
    farm: int
    name: str
    path: str
    replicates: bool
    checked_at: datetime | None
    free_mb: dict[str, int] = Field(description="By server, as of the last check")
    warnings: list[StoreWarning]


class MatrixRowOut(Out):
    id: int
    name: str
    versions: list[VersionRow]


class StoreMatrixOut(StoreOut):
    servers: list[str]
    vdisks: list[MatrixRowOut]


class ReplicationIn(In):
    is_on: bool


class CollectionIn(In):
    collection: Text


class BranchIn(In):
    lineage: Text = Field(description="The new lineage's name")
    name: Text = Field(description="The new vDisk's name")
    store: Id | None = Field(None, description="By default, the version's own")


@router.get("/stores", response=List[StoreOut])
def list_stores(request: Request, paging: Query[Paging]) -> object:
    views = {view.store.pk: view for view in store_views(request.auth)}
    rows = visible(request.auth, Store).filter(pk__in=list(views))
    return listed(request, rows, paging, lambda store: _summary(views[store.pk]))


@router.get("/stores/{int:id}", response=StoreMatrixOut)
def get_store(request: Request, id: int) -> object:
    """With the state of each version on each server."""
    return _matrix(request.auth, find(request.auth, Store, id))


@router.post("/stores/{int:id}/replication", response=StoreMatrixOut)
def set_replication(request: Request, id: int, body: ReplicationIn) -> object:
    store = find(request.auth, Store, id)
    stores.set_replication(request.auth, store, body.is_on)
    return _matrix(request.auth, store)


@router.post("/farms/{int:id}/check-stores", response={202: Started})
def check_stores(request: Request, id: int) -> object:
    """Reads each server's free space, and looks for stale locks."""
    return started(stores.request_check(request.auth, find(request.auth, Farm, id)))


@router.post("/vdisks/{int:id}/replicate", response={202: Started})
def replicate(request: Request, id: int) -> object:
    return started(stores.request_replication(request.auth, find(request.auth, VDisk, id)))


@router.post("/vdisks/{int:id}/assign", response={202: Started})
def assign_collection(request: Request, id: int, body: CollectionIn) -> object:
    vdisk = find(request.auth, VDisk, id)
    return started(assignments.assign_collection(request.auth, vdisk, body.collection))


@router.post("/versions/{int:id}/branch", response={202: Started})
def branch(request: Request, id: int, body: BranchIn) -> object:
    """Once the job has succeeded, the lineage is in the list."""
    user = request.auth
    store = None if body.store is None else find(user, Store, body.store)
    return started(branches.branch(user, find(user, Version, id), body.lineage, body.name, store))


def _summary(view: StoreView) -> dict[str, object]:
    return {
        **vars(view.store),
        "farm": view.store.farm_id,
        "replicates": view.replication.is_on,
        "checked_at": view.replication.checked_at,
        "free_mb": view.replication.free_mb,
        "warnings": view.warnings,
    }


def _matrix(user: User, store: Store) -> dict[str, object]:
    (view,) = store_views(user, store.pk)
    vdisks = [
        {"id": it.vdisk.pk, "name": it.vdisk.name, "versions": it.versions} for it in view.rows
    ]
    return {**_summary(view), "servers": view.servers, "vdisks": vdisks}
