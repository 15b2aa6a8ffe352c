import re
import ssl
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import save_valid
from portal.actions.jobs import enqueue
from portal.errors import Invalid, Refused
from portal.models import Farm, Job, JobKind, JobState, Role, Server, User
from portal.models.text import storable
from portal.queries.lookup import require_role

WINRM_HTTPS_PORT = 5986
SIGN_IN_PAUSE = timedelta(hours=1)


@writing()
def save_farm(
    actor: User,
    farm: Farm,
    *,
    name: str,
    address: str,
    username: str,
    password: str,
    authentication: str,
    ca_certificate: str,
    pins: Sequence[str],
    allows_changes: bool,
    server_addresses: Mapping[str, str],
) -> Job:
    """Add or change a farm, and sync it. An empty password keeps the stored one."""
    require_role(actor, Role.ADMIN, "add or change a farm")
    is_new = farm.pk is None
    if not is_new:
        farm.refresh_from_db()
    connection = {
        "address": _winrm_url(address),
        "username": username.strip(),
        "authentication": authentication,
        "ca_certificate": _checked_pem(ca_certificate),
        "pins": sorted({_fingerprint(pin) for pin in pins if pin.strip()}),
        "server_addresses": {
            server.upper(): _winrm_url(url) for server, url in server_addresses.items() if url
        },
    }
    if connection["pins"] and connection["ca_certificate"]:
        raise Invalid("pins: Pins take the place of a CA. Give one or the other.")
    if not password and any(getattr(farm, field) != it for field, it in connection.items()):
        raise Invalid("password: Type it, as a stored one is never sent over a new connection.")
    if connection["address"] != farm.address:
        farm.first_server = ""
    for field, value in connection.items():
        setattr(farm, field, value)
    farm.name, farm.password = name.strip(), password or farm.password
    farm.allows_changes = allows_changes
    save_valid(farm)
    record(
        actor,
        "farm.added" if is_new else "farm.changed",
        f"{'Added' if is_new else 'Changed'} the farm {farm}: {farm.address} as {farm.username} "
        f"by {farm.get_authentication_display()}, "
        f"{'changes allowed' if allows_changes else 'read-only'}",
        farm=farm.pk,
    )
    return _enqueue_sync(actor, farm)


@writing()
def remove_farm(actor: User, farm: Farm) -> None:
    """For one that was added by mistake."""
    require_role(actor, Role.ADMIN, "remove a farm")
    if farm.vdisks.exists():
        raise Refused(f"{farm} has vDisks, whose history is kept. Make it read-only instead.")
    if farm.jobs.filter(state__in=Job.ACTIVE).exists():
        raise Refused(f"A job is at work on {farm}. Cancel it, or wait for it to end.")
    record(actor, "farm.removed", f"Removed the farm {farm}", farm=farm.pk)
    farm.rights_changes.all().delete()  # each holds on to its job
    farm.jobs.all().delete()
    farm.delete()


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


def note_sync_failure(farm: Farm, error: str, is_sign_in: bool) -> None:
    if is_sign_in:  # a wrong password every few minutes would lock the account
        Farm.objects.filter(pk=farm.pk).update(sync_tried_at=timezone.now() + SIGN_IN_PAUSE)
    Farm.objects.filter(pk=farm.pk).update(sync_error=storable(error))
    farm.servers.update(status="unknown")


@writing()
def run_self_test(actor: User, farm: Farm) -> Job:
    require_role(actor, Role.OPERATOR, "run a self-test")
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


def _fingerprint(text: str) -> str:
    # Windows' certificate dialog copies an invisible left-to-right mark along.
    digits = re.sub(r"[\s:\u200e\ufeff-]", "", text.rpartition("=")[2]).lower()
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise Invalid(
            "pins: Give each certificate's SHA-256 fingerprint, which has 64 hex digits. "
            "The thumbprint that Windows shows has 40, and is not enough."
        )
    return digits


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
