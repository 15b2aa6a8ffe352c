from typing import Any, Literal

from ninja import Query, Router
from pydantic import Field

from portal.actions import copies
from portal.api.base import (
    Created,
    Id,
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
from portal.api.comparisons import ChangeOut
from portal.models import Device, Promotion, User, VDisk, Version
from portal.queries.copies import EFFECTS, carried_ids, copy_of, differences, pilots
from portal.queries.lookup import find

router = Router(tags=["copy promotion"])


class CopyIn(In):
    version: Id
    vdisk: Id = Field(description="The one that the copy is to replace")
    name: Text = ""
    pilot: Id | None = Field(None, description="By default, a test device of that vDisk")


class PilotOut(Out):
    id: int
    name: str
    type: str


class CopyOut(Out):
    name: str
    source: int = Field(description="A version")
    vdisk: int | None = read_from("vdisk_id")
    is_current: bool
    settings: dict[str, Any]
    pilot: int | None = read_from("pilot_id")
    pilots: list[PilotOut] = Field(description="The devices that can be the pilot")
    differences: dict[str, int] = Field(description="How many there are, by effect")
    carried: list[int]


class CarryIn(In):
    changes: list[Id] | None = Field(None, description="By default, all lost ones of class carry")


class CopyAssignmentIn(In):
    pilot: Id | None = None


@router.post("/copy-promotions", response={202: Created})
def create_copy_promotion(request: Request, body: CopyIn) -> object:
    """Makes a promotion, which is approved, applied, released and rolled back like any other."""
    user = request.auth
    version, vdisk = find(user, Version, body.version), find(user, VDisk, body.vdisk)
    pilot = _device(user, body.pilot)
    promotion, job = copies.create_copy_promotion(user, version, vdisk, body.name, pilot)
    return started(job, id=promotion.pk)


@router.get("/promotions/{int:id}/copy", response=CopyOut)
def get_copy(request: Request, id: int) -> object:
    promotion = find(request.auth, Promotion, id)
    copy = copy_of(promotion)
    return {
        **vars(copy),
        "source": copy.source.version_id,
        "is_current": bool(copy.vdisk and not copy.vdisk.is_retired),
        "pilots": list(pilots(promotion.vdisk)),
        "differences": {effect: differences(copy, effect).count() for effect in EFFECTS},
        "carried": sorted(carried_ids(promotion)),
    }


@router.get("/promotions/{int:id}/copy/differences", response=List[ChangeOut], by_alias=True)
def list_differences(
    request: Request,
    id: int,
    paging: Query[Paging],
    effect: Literal["arrives", "lost", "replaced"] | None = None,
) -> object:
    """Before is the source's side, and after is that of the vDisk that the copy replaces."""
    copy = copy_of(find(request.auth, Promotion, id))
    return listed(request, differences(copy, effect), paging)


@router.post("/promotions/{int:id}/copy/carry", response={202: Started})
def carry(request: Request, id: int, body: CarryIn = CarryIn(changes=None)) -> object:
    """Replaces the earlier choice, and plans again."""
    return started(copies.carry(request.auth, find(request.auth, Promotion, id), body.changes))


@router.post("/promotions/{int:id}/copy/assign", response={202: Started})
def assign_copy(request: Request, id: int, body: CopyAssignmentIn = CopyAssignmentIn()) -> object:
    """With a pilot, assigns that device. Without, finishes a release that was cut short."""
    user = request.auth
    return started(copies.assign_copy(user, find(user, Promotion, id), _device(user, body.pilot)))


def _device(user: User, id: int | None) -> Device | None:
    return None if id is None else find(user, Device, id)
