from ninja import Router, Status

from portal.actions import lineages, onboarding
from portal.api.base import Id, In, List, Out, Request, Started, Text, started
from portal.api.farms import FarmOut
from portal.models import Farm, Version
from portal.queries.lookup import find
from portal.queries.onboarding import preflight_report, suggest_lineages

router = Router(tags=["farms"])


class CapturingIn(In):
    servers: list[Text]
    captures_from: int = 0
    captures_until: int = 0


class TrialIn(In):
    version: Id | None = None


class SuggestionOut(Out):
    name: str
    vdisks: dict[str, int]


class SuggestionsIn(In):
    names: list[Text]


class LineagesCreated(Out):
    ids: list[int]


@router.put("/farms/{int:id}/capturing", response=FarmOut)
def choose_capturing(request: Request, id: int, body: CapturingIn) -> object:
    """The servers that may mount, and the hours of background captures. Equal hours: all day."""
    farm = find(request.auth, Farm, id)
    onboarding.choose_capturing(
        request.auth, farm, body.servers, body.captures_from, body.captures_until
    )
    return farm


@router.post("/farms/{int:id}/preflight", response={202: Started})
def run_preflight(request: Request, id: int) -> object:
    return started(onboarding.request_preflight(request.auth, find(request.auth, Farm, id)))


@router.get("/farms/{int:id}/preflight", response=dict[str, object])
def get_preflight(request: Request, id: int) -> object:
    return preflight_report(find(request.auth, Farm, id))


@router.post("/farms/{int:id}/trial-capture", response={202: Started})
def run_trial_capture(request: Request, id: int, body: TrialIn = TrialIn()) -> object:
    user = request.auth
    version = None if body.version is None else find(user, Version, body.version)
    return started(onboarding.request_trial(user, find(user, Farm, id), version))


@router.get("/lineage-suggestions", response=List[SuggestionOut])
def list_suggestions(request: Request) -> object:
    items = [
        {"name": it.name, "vdisks": {name: vdisk.pk for name, vdisk in it.vdisks.items()}}
        for it in suggest_lineages(request.auth)
    ]
    return {"items": items, "next": None}


@router.post("/lineage-suggestions", response={202: LineagesCreated})
def add_suggested(request: Request, body: SuggestionsIn) -> object:
    return Status(202, {"ids": [it.pk for it in lineages.add_suggested(request.auth, body.names)]})
