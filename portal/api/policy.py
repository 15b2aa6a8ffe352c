from ninja import Router

from portal.actions.change_control import set_policy
from portal.api.base import In, Out, Request
from portal.models import Policy

router = Router(tags=["policy"])


class PolicyIn(In):
    requires_ticket: bool


class PolicyOut(Out):
    requires_ticket: bool


@router.get("/policy", response=PolicyOut)
def get_policy(request: Request) -> object:
    return Policy.current()


@router.put("/policy", response=PolicyOut)
def put_policy(request: Request, body: PolicyIn) -> object:
    return set_policy(request.auth, body.requires_ticket)
