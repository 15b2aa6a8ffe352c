from collections.abc import Mapping

from django.db.models import Max

from portal.actions.audit import record, writing
from portal.actions.captures import capture_in_background
from portal.actions.checks import save_valid
from portal.actions.planning import replan_all
from portal.errors import Invalid, Refused
from portal.models import Environment, Job, Lineage, Role, User, Value, VDisk, Version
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


@writing()
def create_lineage(
    actor: User,
    name: str,
    description: str,
    vdisks: Mapping[str, VDisk],
    branched_from: Version | None,
) -> tuple[Lineage, list[Job]]:
    """`vdisks` is by environment name. Their versions are captured in the background."""
    require_role(actor, Role.ADMIN, "add a lineage")
    if not vdisks:
        raise Invalid("A lineage needs a vDisk. Choose one for at least one environment.")
    lineage = Lineage(name=name.strip(), description=description, branched_from=branched_from)
    save_valid(lineage)
    for environment_name, vdisk in vdisks.items():
        _adopt(lineage, environment_name, vdisk)
    members = ", ".join(f"{vdisk} in {environment}" for environment, vdisk in vdisks.items())
    record(actor, "lineage.added", f"Added the lineage {lineage}: {members}", lineage.pk)
    versions = [version for vdisk in vdisks.values() for version in vdisk.live_versions()]
    return lineage, [job for job in map(capture_in_background, versions) if job]


def _adopt(lineage: Lineage, environment_name: str, vdisk: VDisk) -> None:
    environment = Environment.objects.filter(name=environment_name).first()
    if environment is None:
        raise Invalid(f"There is no environment named '{environment_name}'. Add it first.")
    vdisk.refresh_from_db()
    if vdisk.lineage:
        raise Refused(f"{vdisk} already belongs to {vdisk.lineage}. Choose another vDisk.")
    vdisk.lineage, vdisk.environment = lineage, environment
    vdisk.save(update_fields=["lineage", "environment"])
    branch_point, first = lineage.branched_from, vdisk.versions.filter(parent=None).first()
    if branch_point and branch_point.vdisk == vdisk:
        raise Invalid("A lineage cannot branch from itself. Choose a version of another lineage.")
    if branch_point and first and branch_point.vdisk.environment == environment:
        first.parent = branch_point
        first.save(update_fields=["parent"])
