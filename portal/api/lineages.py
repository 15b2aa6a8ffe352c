from django.db.models import Prefetch, QuerySet
from ninja import Query, Router, Status

from portal.actions import lineages
from portal.api.base import Id, In, List, Out, Paging, Request, Text, listed, read_from
from portal.models import Lineage, User, VDisk, Version
from portal.queries.lookup import find, visible
from portal.queries.values import ValueReader, value_reader

router = Router(tags=["lineages"])


class VDiskOut(Out):
    id: int
    name: str
    farm: int
    lineage: int | None
    environment: str | None
    is_retired: bool  # replaced by a copy, or a copy that is not released
    values: dict[str, str]


class LineageOut(Out):
    id: int
    name: str
    description: str
    branched_from: int | None = read_from("branched_from_id")
    vdisks: list[VDiskOut]


class LineageCreated(Out):
    id: int
    jobs: list[int]


class LineageIn(In):
    name: Text
    description: Text = ""
    vdisks: dict[Text, Id]
    branched_from: Id | None = None


@router.get("/lineages", response=List[LineageOut])
def list_lineages(request: Request, paging: Query[Paging]) -> object:
    values_in = value_reader()
    return listed(request, _lineages(request.auth), paging, lambda row: _lineage(row, values_in))


@router.post("/lineages", response={202: LineageCreated})
def create_lineage(request: Request, body: LineageIn) -> object:
    """`vdisks` holds a vDisk's id by environment name. Every version is then captured."""
    user = request.auth
    vdisks = {environment: find(user, VDisk, id) for environment, id in body.vdisks.items()}
    branch_point = None if body.branched_from is None else find(user, Version, body.branched_from)
    lineage, jobs = lineages.create_lineage(user, body.name, body.description, vdisks, branch_point)
    return Status(202, {"id": lineage.pk, "jobs": [job.pk for job in jobs]})


@router.get("/lineages/{int:id}", response=LineageOut)
def get_lineage(request: Request, id: int) -> object:
    return _lineage(find(request.auth, Lineage, id), value_reader())


@router.get("/vdisks", response=List[VDiskOut])
def list_vdisks(request: Request, paging: Query[Paging]) -> object:
    values_in = value_reader()
    return listed(request, _vdisks(request.auth), paging, lambda row: _vdisk(row, values_in))


def _vdisks(user: User) -> QuerySet[VDisk]:
    return visible(user, VDisk).filter(deleted_at=None).select_related("environment")


def _lineages(user: User) -> QuerySet[Lineage]:
    vdisks = visible(user, VDisk).select_related("environment")
    return visible(user, Lineage).prefetch_related(Prefetch("vdisks", vdisks))


def _lineage(lineage: Lineage, values_in: ValueReader) -> dict[str, object]:
    vdisks = sorted(lineage.vdisks.all(), key=lambda it: (it.is_retired, it.environment_id or 0))
    return {**vars(lineage), "vdisks": [_vdisk(vdisk, values_in) for vdisk in vdisks]}


def _vdisk(vdisk: VDisk, values_in: ValueReader) -> VDiskOut:
    return VDiskOut(
        id=vdisk.pk,
        name=vdisk.name,
        farm=vdisk.farm_id,
        lineage=vdisk.lineage_id,
        environment=vdisk.environment.name if vdisk.environment else None,
        is_retired=vdisk.is_retired,
        values=values_in(vdisk.environment_id, vdisk.lineage_id),
    )
