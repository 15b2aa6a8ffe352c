from collections.abc import Collection, Mapping

from portal.actions.audit import record, writing
from portal.actions.captures import capture_in_background
from portal.actions.checks import save_valid
from portal.actions.environments import create_environment
from portal.actions.onboarding import begin_with_trial
from portal.errors import Invalid, Refused
from portal.models import Access, Environment, Job, Lineage, Role, User, VDisk, Version
from portal.queries.lookup import require_role
from portal.queries.onboarding import USUAL_ENVIRONMENTS, suggest_lineages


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
    for version in versions:
        if version.access != Access.MAINTENANCE:
            begin_with_trial(version)
    return lineage, [job for job in map(capture_in_background, versions) if job]


@writing()
def add_suggested(actor: User, names: Collection[str]) -> list[Lineage]:
    """A portal with no environment yet also gets test and prod."""
    require_role(actor, Role.ADMIN, "add a lineage")
    suggested = {it.name: it.vdisks for it in suggest_lineages(actor)}
    if not names:
        raise Invalid("No lineage is chosen. Choose at least one of those suggested.")
    if gone := set(names) - suggested.keys():
        raise Refused(f"No lineage named {min(gone)} is suggested now. Look at the list again.")
    if not Environment.objects.exists():
        for name in USUAL_ENVIRONMENTS:
            create_environment(actor, name, False, {})
    return [create_lineage(actor, it, "", suggested[it], None)[0] for it in dict.fromkeys(names)]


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
