from ninja import Query, Router
from pydantic import Field

from portal.actions import repairs
from portal.api.base import (
    Created,
    Id,
    In,
    JobRef,
    List,
    Out,
    Paging,
    Request,
    listed,
    read_from,
    started,
)
from portal.errors import NotFound
from portal.models import Donor, DonorSearch, Finding, Promotion, Relation, Repair
from portal.plans.repair.effects import Effect
from portal.plans.repair.restoring import Extent
from portal.queries.lookup import find

router = Router(tags=["repairs"])


class EffectList(Out):
    count: int
    first: list[Effect] = Field(description="At most 1,000")


class EffectsOut(Out):
    restores: EffectList
    loses: EffectList
    drops: EffectList = Field(description="What Windows drops as it loads the hive")
    set_aside: EffectList


class SearchOut(Out):
    id: int
    vdisk: int = read_from("vdisk_id")
    kind: str
    path: str
    discards: int | None = read_from("discards_id")
    is_needed: bool = Field(description="False if the top released version is free of the finding")
    job: JobRef


class DonorOut(Out):
    id: int
    version: int | None = Field(description="Null if Windows' healing alone is the repair")
    relation: Relation
    extent: Extent
    effects: EffectsOut
    leftover_count: int
    refusal: str = Field(description="Empty if the donor can be used")


class RepairOut(Out):
    search: SearchOut
    donor: int
    effects: EffectsOut | None = Field(description="Those of its present plan")


class RepairIn(In):
    donor: Id
    keeps_rolled_back: bool = Field(False, description="Else the plan undoes what was rolled back")


@router.post("/findings/{int:id}/donors", response={202: Created})
def find_donors(request: Request, id: int) -> object:
    """Creates a donor search, for the top released version of the finding's vDisk."""
    search, job = repairs.find_donors(request.auth, find(request.auth, Finding, id))
    return started(job, id=search.pk)


@router.post("/findings/{int:id}/repair-parent", response={202: Created})
def repair_parent(request: Request, id: int) -> object:
    """Captures and deletes the finding's maintenance version, and creates a donor search."""
    search, job = repairs.repair_parent(request.auth, find(request.auth, Finding, id))
    return started(job, id=search.pk)


@router.get("/donor-searches/{int:id}", response=SearchOut)
def get_donor_search(request: Request, id: int) -> object:
    return find(request.auth, DonorSearch, id)


@router.get("/donor-searches/{int:id}/donors", response=List[DonorOut])
def list_donors(request: Request, id: int, paging: Query[Paging]) -> object:
    """Best first."""
    donors = find(request.auth, DonorSearch, id).donors.select_related("snapshot")
    return listed(request, donors, paging, _present)


@router.post("/repairs", response={202: Created})
def create_repair(request: Request, body: RepairIn) -> object:
    """Creates a promotion, which is approved, applied and released like any other."""
    donor = find(request.auth, Donor, body.donor)
    promotion, job = repairs.create_repair(request.auth, donor, body.keeps_rolled_back)
    return started(job, id=promotion.pk)


@router.get("/promotions/{int:id}/repair", response=RepairOut)
def get_repair(request: Request, id: int) -> object:
    promotion = find(request.auth, Promotion, id)
    repair = Repair.objects.filter(promotion=promotion).first()
    if repair is None:
        raise NotFound(f"Promotion {id} is not a repair. Check the id.")
    effects = promotion.plan.effects if promotion.plan else None
    return {"search": repair.donor.search, "donor": repair.donor_id, "effects": effects}


def _present(donor: Donor) -> dict[str, object]:
    return {**vars(donor), "version": donor.snapshot.version_id if donor.snapshot else None}
