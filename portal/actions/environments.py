from collections.abc import Mapping

from django.db.models import Max

from portal.actions.audit import record, writing
from portal.actions.checks import save_valid
from portal.actions.planning import replan_all
from portal.errors import Invalid
from portal.models import Environment, Lineage, Role, User, Value
from portal.queries.lookup import require_role

MAX_VALUES = 1000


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
        return
    rows.delete()
    for name, text in new.items():
        try:
            save_valid(Value(environment=environment, lineage=lineage, name=name, text=text))
        except Invalid as error:
            raise Invalid(f"The value '{name}' cannot be saved. {error}") from None
    record(
        actor,
        "environment.values_set",
        f"Set values of {environment}{f' for {lineage}' if lineage else ''}: {', '.join(changed)}",
        lineage.pk if lineage else None,
        environment=environment.pk,
    )
    replan_all()
