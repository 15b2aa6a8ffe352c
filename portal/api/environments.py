from io import BytesIO

from ninja import Query, Router, Status

from portal.actions import environments
from portal.api.base import Id, In, List, Out, Paging, Request, Text, listed
from portal.models import Comparison, Environment, Lineage
from portal.queries.lookup import find, visible
from portal.queries.suggestions import SuggestedValue, suggest_values
from portal.queries.values import value_reader

router = Router(tags=["environments"])


class EnvironmentOut(Out):
    id: int
    name: str
    is_protected: bool
    values: dict[str, str]


class EnvironmentIn(In):
    name: Text
    is_protected: bool = False
    values: dict[Text, Text] = {}


class ImportOut(Out):
    changed: int


class ValuesIn(In):
    values: dict[Text, Text]
    lineage: Id | None = None


@router.get("/environments", response=List[EnvironmentOut])
def list_environments(request: Request, paging: Query[Paging]) -> object:
    return listed(request, visible(request.auth, Environment), paging, _environment)


@router.post("/environments", response={201: EnvironmentOut})
def create_environment(request: Request, body: EnvironmentIn) -> object:
    created = environments.create_environment(
        request.auth, body.name, body.is_protected, body.values
    )
    return Status(201, _environment(created))


@router.put("/environments/{int:id}/values", response={204: None})
def set_values(request: Request, id: int, body: ValuesIn) -> None:
    """Replaces them all; with `lineage`, all that this lineage overrides."""
    lineage = None if body.lineage is None else find(request.auth, Lineage, body.lineage)
    environments.set_values(request.auth, find(request.auth, Environment, id), lineage, body.values)


@router.post(
    "/values/import",
    response=ImportOut,
    openapi_extra={"requestBody": {"required": True, "content": {"text/csv": {}}}},
)
def import_values(request: Request) -> object:
    """The body is a CSV file with the columns name, one per environment, and maybe lineage."""
    return {"changed": environments.import_values(request.auth, BytesIO(request.body))}


@router.get("/comparisons/{int:id}/suggested-values", response=List[SuggestedValue])
def list_suggested_values(request: Request, id: int) -> object:
    """From a comparison of versions in two environments."""
    return {"items": suggest_values(find(request.auth, Comparison, id)), "next": None}


def _environment(environment: Environment) -> dict[str, object]:
    return {**vars(environment), "values": value_reader()(environment.pk, None)}
