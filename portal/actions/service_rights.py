"""A change of service rights: preview it, apply it, retry where it failed, undo it."""

from collections.abc import Collection

from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.jobs import enqueue
from portal.actions.services import require_synced, services_lock
from portal.errors import Invalid, Refused
from portal.models import Farm, Job, JobKind, Role, User
from portal.models.services import Outcome, RightsChange, ServerChange
from portal.models.text import storable
from portal.queries.lookup import require_role
from portal.services.facts import SERVICES
from portal.services.rights import GRANTABLE

MAX_ACCOUNT = 256


@writing()
def preview(
    actor: User,
    farm: Farm,
    *,
    site: str,
    action: str,
    account: str,
    rights: Collection[str],
    services: Collection[str],
) -> RightsChange:
    """It only reads, so a read-only farm allows it."""
    require_role(actor, Role.OPERATOR, "preview a change of service rights")
    require_synced(farm)
    sites = sorted({server.site for server in farm.servers.all()})
    (site,) = sites if len(sites) == 1 and not site else _chosen("site", [site], sites)
    change = RightsChange.objects.create(
        farm=farm,
        site=site,
        action=_chosen("action", [action], ["grant", "revoke"])[0],
        account=_account(account),
        rights=_chosen("rights", rights, GRANTABLE),
        services=_chosen("services", services, SERVICES),
        created_by=actor,
    )
    servers = farm.servers.filter(site=site).order_by("name")
    ServerChange.objects.bulk_create(ServerChange(change=change, server=it) for it in servers)
    _start(actor, change, JobKind.PREVIEW_SERVICE_RIGHTS, "preview")
    return change


@writing()
def apply(actor: User, change: RightsChange) -> Job:
    _require_writable(actor, change)
    if change.applied_at:
        raise Refused("This change has been applied. Retry where it failed, or preview a new one.")
    if change.state == "failed":
        raise Refused("The preview succeeded on no server. Remove the cause, and preview again.")
    change.applied_at = timezone.now()
    return _start(actor, change, JobKind.SET_SERVICE_RIGHTS, "apply")


@writing()
def retry(actor: User, change: RightsChange) -> Job:
    """Go on with the apply, or with the undo, on the servers where it did not succeed."""
    _require_writable(actor, change)
    if change.state != "incomplete":
        raise Refused(f"This change is {change.state}, so there is nothing to retry.")
    return _start(actor, change, JobKind.SET_SERVICE_RIGHTS, "retry")


@writing()
def undo(actor: User, change: RightsChange) -> Job:
    _require_writable(actor, change)
    if not change.to_undo():
        raise Refused("No server holds anything of this change, so there is nothing to undo.")
    change.undone_at = change.undone_at or timezone.now()
    return _start(actor, change, JobKind.SET_SERVICE_RIGHTS, "undo")


def save_outcome(row: ServerChange, outcome: Outcome, error: str = "") -> None:
    row.outcome, row.error = outcome, storable(error)
    row.save()


def record_outcome(job: Job, row: ServerChange) -> None:
    details = row.error or " ".join(row.differences)
    record(
        job.created_by,
        f"service_rights.{row.outcome}",
        f"{row.server}, {row.outcome}: {row.change}. {details}".strip(),
        job=job.pk,
        server=row.server_id,
        rights_change=row.change_id,
    )


def _require_writable(actor: User, change: RightsChange) -> None:
    require_role(actor, Role.ADMIN, "change service rights")
    change.refresh_from_db()
    require_changes_allowed(change.farm)
    if change.is_working:
        raise Refused(f"This change is {change.state}. Wait for {change.job} to end.")


def _start(actor: User, change: RightsChange, kind: JobKind, step: str) -> Job:
    change.job = enqueue(
        actor,
        kind,
        f"{step.capitalize()}: {change}",
        change.farm,
        needs=[services_lock(change.farm)],
        rights_change=change.pk,
    )
    change.save()
    record(
        actor,
        f"service_rights.{step}_requested",
        f"Asked to {step}: {change}",
        job=change.job.pk,
        rights_change=change.pk,
    )
    return change.job


def _chosen(field: str, asked: Collection[str], choices: Collection[str]) -> list[str]:
    folded = {name.strip().casefold() for name in asked}
    if not folded or not folded <= {choice.casefold() for choice in choices}:
        raise Invalid(f"{field}: Choose from {', '.join(choices)}.")
    return [choice for choice in choices if choice.casefold() in folded]


def _account(text: str) -> str:
    account = text.strip().strip('"')
    if not (0 < len(account) <= MAX_ACCOUNT and account.isprintable()):
        raise Invalid("account: Give one account or group, such as CORP\\PVS Servers, or its SID.")
    return account
