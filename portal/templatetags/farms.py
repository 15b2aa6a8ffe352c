from django import template

from portal.models import Farm, Role, User, Version
from portal.queries.lookup import visible
from portal.queries.version_steps import steps_for

register = template.Library()


@register.simple_tag
def farms_without_trial(user: User) -> object:
    return visible(user, Farm).filter(trial_passed_at=None, sync_error="").order_by("pk")


@register.inclusion_tag("portal/parts/version_steps.html")
def version_steps(user: User, version: Version) -> dict[str, object]:
    steps = steps_for(version) if user.has_role(Role.OPERATOR) and not version.deleted_at else []
    return {
        "user": user,
        "version": version,
        "allowed": [step for step in steps if not step.refusal],
        "refused": [step for step in steps if step.refusal],
    }


@register.inclusion_tag("portal/parts/replicas.html")
def replicas(version: Version) -> dict[str, object]:
    """What PVS last said of a server that cannot be asked now is no longer a fact."""
    servers = {server.name: server for server in version.vdisk.farm.servers.all()}
    rows = []
    for name, state in version.replicas.items():
        server = servers.get(name)
        is_known = state != "unreachable" and server and server.status != "unknown"
        rows.append((name, state if is_known else "unknown", server and server.seen_at))
    return {"rows": rows}
