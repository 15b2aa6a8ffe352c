from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.utils import timezone

from portal.models import AuditEvent, User
from portal.models.text import storable

WRITE_LOCK = 0x505653
PORTAL = "(portal)"  # no account can have these names
CONSOLE = "(PVS console)"


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that no other action overlaps.

    The audit chain needs a single order anyway, and actions are short. So a gate that was read
    inside one still holds at its commit. Bulk data is written outside.
    """
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [WRITE_LOCK])
        yield


def record(
    actor: User | str | None,
    action: str,
    summary: str,
    lineage_id: int | None = None,
    **refs: int | str | None,
) -> None:
    with writing():
        last = AuditEvent.objects.order_by("pk").only("hash").last()
        event = AuditEvent(
            id=last.pk + 1 if last else 1,
            at=timezone.now(),
            actor=str(actor or PORTAL),
            action=action,
            summary=storable(summary),
            lineage_id=lineage_id,
            refs={name: ref for name, ref in refs.items() if ref is not None},
        )
        event.hash = event.hash_after(last.hash if last else "")
        event.save(force_insert=True)
