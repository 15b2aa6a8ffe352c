"""Reading the servers' services, accepting drift, and starting and stopping."""

from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import require_changes_allowed
from portal.actions.jobs import enqueue
from portal.errors import Refused
from portal.models import Farm, Job, JobKind, JobState, Role, Server, User
from portal.models.services import ServiceReading
from portal.models.text import storable
from portal.queries.lookup import require_role
from portal.queries.services import served_by_it_alone
from portal.services.facts import SERVICES, Facts, Permissions
from portal.services.words import differences

Control = Literal["start", "stop", "restart"]
CLOCK_SLACK = timedelta(minutes=1)  # Windows moves its boot time whenever its clock is corrected
NAMED_VDISKS = 10


def services_lock(farm: Farm) -> str:
    return f"services:{farm.pk}"


def require_synced(farm: Farm) -> None:
    if not farm.servers.exists():
        raise Refused(f"{farm} has never been synced. Sync it first.")


@writing()
def read_services(actor: User, farm: Farm) -> Job:
    require_role(actor, Role.OPERATOR, "read the servers' services")
    require_synced(farm)
    job = _enqueue_read(actor, farm)
    summary = f"Asked to read the services of {farm}"
    record(actor, "services.read_requested", summary, farm=farm.pk, job=job.pk)
    return job


@writing()
def queue_due_jobs() -> None:
    """A new farm is left to its onboarding until its second sync is due."""
    now, jobs = timezone.now(), Job.objects.filter(farm=OuterRef("pk"))
    reads = jobs.filter(kind=JobKind.READ_SERVICES)
    for farm in Farm.objects.filter(
        Exists(jobs.filter(created_at__lt=now - timedelta(seconds=settings.SYNC_SECONDS))),
        ~Exists(reads.filter(created_at__gt=now - timedelta(seconds=settings.DRIFT_SECONDS))),
        ~Exists(reads.filter(state__in=Job.ACTIVE)),
        synced_at__isnull=False,
        sync_error="",  # a wrong password must not be tried on every server
    ):
        unasked = farm.jobs.filter(kind=JobKind.READ_SERVICES, created_by=None)
        unasked.filter(state=JobState.SUCCEEDED).delete()
        _enqueue_read(None, farm)


def save_reading(
    server: Server, facts: Facts, written: tuple[Permissions, Permissions] | None = None
) -> None:
    """Within `writing`. `written` is a step that the portal took, which is no drift."""
    reading, _ = ServiceReading.objects.get_or_create(server=server)
    known, previous = reading.machine(), reading.drift
    reading.facts = storable(facts.model_dump(mode="json"))
    if not known or abs(facts.booted_at - known.now.booted_at) > CLOCK_SLACK:
        reading.facts_at_boot = reading.facts
    expected = Permissions.model_validate(reading.expected) if known else facts.permissions
    if written:
        start, goal = written
        for service in SERVICES:
            if expected.agrees_with(start, service) and goal.agrees_with(
                facts.permissions, service
            ):
                expected = expected.with_service_of(facts.permissions, service)
    reading.expected = storable(expected.model_dump())
    reading.read_at, reading.error = timezone.now(), ""
    reading.drift = storable(differences(expected, facts.permissions))
    reading.save()
    if found := [difference for difference in reading.drift if difference not in previous]:
        summary = f"The service rights of {server} drifted. {' '.join(found)}"
        record(None, "service_rights.drifted", summary, server=server.pk)


def note_failure(server: Server, error: str) -> None:
    ServiceReading.objects.update_or_create(server=server, defaults={"error": storable(error)})


@writing()
def accept_drift(actor: User, server: Server) -> None:
    require_role(actor, Role.ADMIN, "accept drift")
    reading = ServiceReading.objects.filter(server=server).first()
    if not (reading and reading.facts and reading.drift):
        raise Refused(f"The service rights of {server} are as expected. Nothing is left to accept.")
    summary = f"Accepted the service rights of {server}. {' '.join(reading.drift)}"
    reading.expected, reading.drift = reading.facts["permissions"], []
    reading.save(update_fields=["expected", "drift"])
    record(actor, "service_rights.drift_accepted", summary, server=server.pk)


@writing()
def control_stream_service(actor: User, server: Server, action: Control) -> Job:
    require_role(actor, Role.OPERATOR, f"{action} the Stream Service")
    require_changes_allowed(server.farm)
    what = f"{action} the Stream Service on {server}"
    job = enqueue(
        actor,
        JobKind.CONTROL_SERVICE,
        what[0].upper() + what[1:],
        server.farm,
        needs=[services_lock(server.farm), *([] if action == "start" else [server.mount_lock])],
        server=server.pk,
        action=action,
    )
    record(actor, f"stream_service.{action}_requested", f"Asked to {what}", job=job.pk)
    return job


def require_stand_ins(server: Server, streaming: list[str]) -> None:
    """`streaming` names the other servers that were just seen to run their Stream Service."""
    if names := served_by_it_alone(server, streaming):
        more = f" and {len(names) - NAMED_VDISKS} more" if len(names) > NAMED_VDISKS else ""
        raise Refused(
            f"{server} is the last server known to serve {', '.join(names[:NAMED_VDISKS])}{more}, "
            "so its Stream Service keeps running. First bring up another server of the site that "
            "has current copies."
        )


def _enqueue_read(actor: User | None, farm: Farm) -> Job:
    return enqueue(
        actor,
        JobKind.READ_SERVICES,
        f"Read the services of {farm}",
        farm,
        needs=[services_lock(farm)],
        is_background=actor is None,
    )
