from collections import defaultdict
from collections.abc import Mapping
from typing import IO

from django.db.models import Max

from portal.actions.audit import record, writing
from portal.actions.checks import save_valid, validating
from portal.actions.planning import replan_all
from portal.errors import Invalid
from portal.formats import value_table
from portal.models import Environment, Lineage, Role, User, Value
from portal.models.text import storable
from portal.queries.lookup import require_role

MAX_VALUES = 1000
LARGEST_FILE = 2 * 2**20

type Scope = tuple[Environment, Lineage | None]


@writing()
def create_environment(
    actor: User, name: str, is_protected: bool, values: Mapping[str, str]
) -> Environment:
    """It goes last in the order. One named prod is always protected."""
    require_role(actor, Role.ADMIN, "add an environment")
    last = Environment.objects.aggregate(last=Max("position", default=0))["last"]
    name = name.strip().lower()
    environment = Environment(
        name=name, position=last + 1, is_protected=is_protected or name == "prod"
    )
    save_valid(environment)
    kind = "protected environment" if environment.is_protected else "environment"
    record(actor, "environment.added", f"Added the {kind} {name}", environment=environment.pk)
    set_values(actor, environment, None, values)
    return environment


@writing()
def set_values(
    actor: User, environment: Environment, lineage: Lineage | None, values: Mapping[str, str]
) -> None:
    """Replace the environment's values, or those that one lineage overrides."""
    require_role(actor, Role.ADMIN, "change values")
    if _replace(actor, environment, lineage, values):
        replan_all()


@writing()
def add_values(actor: User, values: Mapping[Scope, Mapping[str, str]]) -> int:
    """Set these and keep the others. Gives the number that changed."""
    require_role(actor, Role.ADMIN, "change values")
    changed = 0
    for (environment, lineage), added in values.items():
        old = dict(environment.values.filter(lineage=lineage).values_list("name", "text"))
        changed += _replace(actor, environment, lineage, {**old, **added})
    if changed:
        replan_all()
    return changed


def import_values(actor: User, file: IO[bytes]) -> int:
    """All of a CSV file, or none of it."""
    require_role(actor, Role.ADMIN, "change values")
    data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise Invalid(f"The file is larger than {LARGEST_FILE // 2**20} MB. Split it.")
    environments = {it.name: it for it in Environment.objects.all()}
    lineages = {"": None} | {it.name.casefold(): it for it in Lineage.objects.all()}
    try:
        cells = value_table.parse(data, environments)
    except ValueError as problem:
        raise Invalid(storable(str(problem))) from None
    values: dict[Scope, dict[str, str]] = defaultdict(dict)
    for cell in cells:
        if cell.lineage.casefold() not in lineages:
            raise Invalid(
                f"Line {cell.line}: no lineage is named “{cell.lineage}”. Check its name."
            )
        try:
            with validating():
                Value(name=cell.name, text=cell.text).clean_fields(["environment"])
        except Invalid as error:
            raise Invalid(f"Line {cell.line}, {error}") from None
        scope = environments[cell.environment], lineages[cell.lineage.casefold()]
        values[scope][cell.name] = cell.text
    return add_values(actor, values)


def _replace(
    actor: User, environment: Environment, lineage: Lineage | None, values: Mapping[str, str]
) -> int:
    if len(values) > MAX_VALUES:
        raise Invalid(f"An environment holds at most {MAX_VALUES:,} values. Remove some.")
    # A stray space would make a name match nothing, and so let it through unnoticed.
    new = {name.strip().lower(): text.strip() for name, text in values.items()}
    if len(new) < len(values):
        raise Invalid("Two values have the same name, apart from case. Give each name once.")
    rows = environment.values.filter(lineage=lineage)
    old = dict(rows.values_list("name", "text"))
    changed = sorted(name for name in old | new if old.get(name) != new.get(name))
    if not changed:
        return 0
    rows.filter(name__in=changed).delete()
    for name in new.keys() & changed:
        try:
            save_valid(Value(environment=environment, lineage=lineage, name=name, text=new[name]))
        except Invalid as error:
            raise Invalid(f"The value '{name}' cannot be saved. {error}") from None
    record(
        actor,
        "environment.values_set",
        f"Set values of {environment}{f' for {lineage}' if lineage else ''}: {', '.join(changed)}",
        lineage.pk if lineage else None,
        environment=environment.pk,
    )
    return len(changed)
