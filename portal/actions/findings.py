from collections.abc import Sequence

from portal.actions.audit import writing
from portal.actions.captures import request_reading
from portal.models import Finding, Job, JobKind, Snapshot, User, Version
from portal.models.text import storable


@writing()
def request_scan(actor: User, version: Version, deep: bool) -> Job:
    """A deep scan hashes every file, whatever its size and time say."""
    return request_reading(actor, JobKind.SCAN, f"Scan {version}", version, deep)


def save_scan(snapshot: Snapshot, facts: object, findings: Sequence[dict[str, str]]) -> None:
    snapshot.facts = storable(facts)
    snapshot.save(update_fields=["facts"])
    snapshot.findings.all().delete()
    Finding.objects.bulk_create(Finding(snapshot=snapshot, **storable(row)) for row in findings)
