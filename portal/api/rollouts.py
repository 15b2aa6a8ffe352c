from ninja import Router, Status
from pydantic import Field

from portal.actions import rollouts
from portal.api.base import Created, Id, In, List, Out, Request, Started, started
from portal.models import ChangeSet, Presence, VDisk
from portal.queries.lookup import find
from portal.queries.rollouts import rollout

router = Router(tags=["rollouts"])


class RolloutIn(In):
    change_sets: list[Id] = Field(max_length=1000)
    vdisks: list[Id] = Field(max_length=1000)
    keeps_rolled_back: bool = False


class StandOut(Out):
    vdisk: int
    version: int | None = Field(description="What its devices boot")
    state: Presence.State
    reason: str
    warning: str = Field(description="Empty unless its OS or architecture differs")
    promotion: int | None


@router.post("/rollouts", response={202: List[Created]})
def roll_out(request: Request, body: RolloutIn) -> object:
    """Creates a promotion for each vDisk."""
    user = request.auth
    change_sets = [find(user, ChangeSet, id) for id in body.change_sets]
    vdisks = [find(user, VDisk, id) for id in body.vdisks]
    made = rollouts.roll_out(user, change_sets, vdisks, body.keeps_rolled_back)
    return Status(202, {"items": [{"id": it.pk, "job": job} for it, job in made], "next": None})


@router.post("/change-sets/{int:id}/rollout", response={202: Started})
def check_rollout(request: Request, id: int) -> object:
    """Looks for it in what the devices of each protected vDisk boot."""
    return started(rollouts.check_rollout(request.auth, find(request.auth, ChangeSet, id)))


@router.get("/change-sets/{int:id}/rollout", response=List[StandOut])
def get_rollout(request: Request, id: int) -> object:
    """A version that has not been looked in is `unknown`."""
    items = [
        StandOut(
            vdisk=it.vdisk.pk,
            version=it.version.pk if it.version else None,
            state=Presence.State(it.state),
            reason=it.reason,
            warning=it.warning,
            promotion=it.promotion.pk if it.promotion else None,
        )
        for it in rollout(request.auth, find(request.auth, ChangeSet, id))
    ]
    return {"items": items, "next": None}
