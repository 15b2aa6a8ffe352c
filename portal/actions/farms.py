import ssl
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed, save_valid
from portal.actions.jobs import enqueue
from portal.errors import Invalid, Refused
from portal.models import Farm, Job, JobKind, JobState, Role, Server, User
from portal.models.text import storable
from portal.queries.lookup import require_role

WINRM_HTTPS_PORT = 5986


@writing()
def save_farm(
    actor: User,
    farm: Farm,
    *,
    name: str,
    address: str,
    username: str,
    password: str,
    ca_certificate: str,
    allows_changes: bool,
    server_addresses: Mapping[str, str],
) -> Job:
    """Add or change a farm, and sync it. An empty password keeps the stored one."""
    require_role(actor, Role.ADMIN, "add or change a farm")
    is_new = farm.pk is None
    if not is_new:
        farm.refresh_from_db()
    connection = (_winrm_url(address), username.strip(), _checked_pem(ca_certificate))
    others = {name.upper(): _winrm_url(url) for name, url in server_addresses.items() if url}
    stored = (farm.address, farm.username, farm.ca_certificate)
    if not password and (connection, others) != (stored, farm.server_addresses):
        raise Invalid("password: Type it, as a stored one is never sent to a new address.")
    # What a job has mounted can be cleaned up only on the server that the old address reached.
    if not is_new and connection[0] != farm.address and farm.jobs.exclude(intent={}).exists():
        raise Refused(f"Jobs are at work on {farm.server}. Change the address once they end.")
    if connection[0] != farm.address:
        farm.first_server = ""
    farm.address, farm.username, farm.ca_certificate = connection
    farm.server_addresses = others
    farm.name, farm.password = name.strip(), password or farm.password
    farm.allows_changes = allows_changes
    save_valid(farm)
    record(
        actor,
        "farm.added" if is_new else "farm.changed",
        f"{'Added' if is_new else 'Changed'} the farm {farm}: {farm.address} as {farm.username}, "
        f"{'changes allowed' if allows_changes else 'read-only'}",
        farm=farm.pk,
    )
    return _enqueue_sync(actor, farm)


@writing()
def sync_farm(actor: User, farm: Farm) -> Job:
    require_role(actor, Role.OPERATOR, "sync a farm")
    job = _enqueue_sync(actor, farm)
    record(actor, "farm.sync_requested", f"Asked to sync {farm}", farm=farm.pk, job=job.pk)
    return job


@writing()
def queue_due_jobs() -> None:
    due = timezone.now() - timedelta(seconds=settings.SYNC_SECONDS)
    syncing = Job.objects.filter(kind=JobKind.SYNC, state__in=Job.ACTIVE).values("farm")
    for farm in Farm.objects.exclude(sync_tried_at__gt=due).exclude(pk__in=syncing):
        # The farm's own row tells how its last sync went; thousands of job rows would add nothing.
        unasked = farm.jobs.filter(kind=JobKind.SYNC, created_by=None, state=JobState.SUCCEEDED)
        unasked.delete()
        _enqueue_sync(None, farm)


def note_sync_failure(farm: Farm, error: str) -> None:
    Farm.objects.filter(pk=farm.pk).update(sync_error=storable(error))


@writing()
def run_self_test(actor: User, farm: Farm) -> Job:
    require_role(actor, Role.OPERATOR, "run a self-test")
    require_changes_allowed(farm)
    if not farm.server:
        raise Refused(f"{farm} has never been synced. Sync it first.")
    job = enqueue(actor, JobKind.SELF_TEST, f"Self-test {farm.server}", farm)
    record(actor, "server.self_test_requested", f"Asked to self-test {farm.server}", job=job.pk)
    return job


def save_self_test(job: Job, server: Server, checks: Sequence[dict[str, Any]]) -> None:
    server.self_test, server.self_tested_at = storable(checks), timezone.now()
    server.save(update_fields=["self_test", "self_tested_at"])
    verdict = "passed" if server.passed_self_test else "failed"
    record(None, f"server.self_test_{verdict}", f"{server} {verdict} its self-test", job=job.pk)


def _enqueue_sync(actor: User | None, farm: Farm) -> Job:
    Farm.objects.filter(pk=farm.pk).update(sync_tried_at=timezone.now())
    return enqueue(actor, JobKind.SYNC, f"Sync {farm}", farm, needs=[f"sync:{farm.pk}"])


def _winrm_url(address: str) -> str:
    """A bare host name, or any part of the URL, as people type it."""
    address = address.strip()
    example = "such as pvs01.corp.example or https://pvs01.corp.example:5986/wsman"
    try:
        url = urlsplit(address if "://" in address else f"https://{address}")
        host, port = url.hostname, url.port or WINRM_HTTPS_PORT
    except ValueError:
        raise Invalid(f"address: Give a server's name, {example}.") from None
    if not host or url.username or url.query or any(letter.isspace() for letter in host):
        raise Invalid(f"address: Give a server's name, {example}.")
    if url.scheme != "https":
        raise Invalid(
            f"address: The portal speaks WinRM over HTTPS only. Use an address {example}."
        )
    return (
        f"https://{f'[{host}]' if ':' in host else host}:{port}{url.path.rstrip('/') or '/wsman'}"
    )


def _checked_pem(text: str) -> str:
    pem = "\n".join(text.strip().lstrip("\ufeff").splitlines())
    if pem:
        try:
            ssl.create_default_context(cadata=pem)
        except ssl.SSLError, TypeError:
            raise Invalid(
                "ca_certificate: This is no certificate. Export your CA's certificate as Base-64 "
                "(PEM), and paste it with its BEGIN and END lines."
            ) from None
    return pem
