from collections.abc import Iterable, Iterator
from hashlib import sha256

from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.captures import request_reading
from portal.actions.checks import require_reason
from portal.errors import Refused
from portal.models import Acceptance, Finding, Job, JobKind, Snapshot, User, VDisk, Version
from portal.models.store import id_of
from portal.models.text import storable
from portal.queries.findings import History, captured_ancestor
from portal.queries.lookup import releasing_role, require_role
from portal.scans.finding import GRAVEST_FIRST
from portal.scans.finding import Finding as Found


@writing()
def request_scan(actor: User, version: Version, deep: bool) -> Job:
    """A deep scan hashes every file, and has Windows load a copy of each hive."""
    title = f"{'Deep scan' if deep else 'Scan'} {version}"
    return request_reading(actor, JobKind.SCAN, title, version, deep)


@writing()
def accept(actor: User, finding: Finding, reason: str) -> Acceptance:
    require_role(actor, releasing_role(finding.snapshot.version.vdisk), "accept this finding")
    finding.refresh_from_db()
    if finding.acceptance:
        raise Refused(f"This finding is already accepted: {finding.acceptance.reason}")
    return record_acceptance(actor, finding, require_reason(reason, "accepting this finding"))


@writing()
def record_acceptance(actor: User | None, finding: Finding, reason: str) -> Acceptance:
    """For a caller that has its own proof of permission, such as an approved plan."""
    version = finding.snapshot.version
    acceptance = Acceptance.objects.create(version=version, reason=reason, accepted_by=actor)
    later = History([finding.identity]).run_from(version, finding)
    snapshots = [it.snapshot_id for it in later if _share_acceptances(version.vdisk, it.vdisk)]
    Finding.objects.filter(
        snapshot__in=[finding.snapshot_id, *snapshots],
        identity=finding.identity,
        evidence=finding.evidence,
        acceptance=None,
    ).update(acceptance=acceptance)
    summary = f"Accepted {finding} in {version}: {reason}"
    record(actor, "finding.accepted", summary, version.vdisk.lineage_id, version=version.pk)
    return acceptance


@writing()
def reopen(actor: User, finding: Finding) -> None:
    """Withdraw its acceptance, from every version that shares it."""
    version = finding.snapshot.version
    require_role(actor, releasing_role(version.vdisk), "reopen this finding")
    finding.refresh_from_db()
    if not finding.acceptance:
        raise Refused("This finding is not accepted, so it is open already.")
    finding.acceptance.delete()
    summary = f"Reopened {finding} in {version}"
    record(actor, "finding.reopened", summary, version.vdisk.lineage_id, version=version.pk)


def save_scan(snapshot: Snapshot, facts: object, found: Iterable[Found]) -> None:
    snapshot.facts, snapshot.scanned_at = storable(facts), timezone.now()
    snapshot.save(update_fields=["facts", "scanned_at"])
    _replace(snapshot, snapshot.findings.exclude(source="windows"), found)


def save_verdict(snapshot: Snapshot, found: Iterable[Found]) -> None:
    """What Windows said on loading the hives. It stands until the next deep scan."""
    snapshot.loaded_at = timezone.now()
    snapshot.save(update_fields=["loaded_at"])
    _replace(snapshot, snapshot.findings.filter(source="windows"), found)


def _replace(snapshot: Snapshot, old: Iterable[Finding], found: Iterable[Found]) -> None:
    """Rows that still hold stay, with their ids and acceptances."""
    gone = {(row.identity, row.evidence, row.severity, row.message): row for row in old}
    rows = {}
    for it in sorted(found, key=lambda it: GRAVEST_FIRST.index(it.severity)):  # pages go by id
        row = Finding(
            snapshot=snapshot,
            kind=it.kind,
            severity=it.severity,
            path=storable(it.path),
            message=storable(it.message),
            identity=it.identity,
            evidence=_sealed(it.evidence),
            source=it.source,
        )
        rows[row.identity, row.evidence, row.severity, row.message] = row
    new = [row for key, row in rows.items() if not gone.pop(key, None)]
    if new:
        accepted = dict(_acceptances_for(snapshot))
        for row in new:
            row.acceptance_id = accepted.get((row.identity, row.evidence))
    Finding.objects.filter(pk__in=[row.pk for row in gone.values()]).delete()
    Finding.objects.bulk_create(new, batch_size=2000)


def _sealed(evidence: str) -> str:
    """Keyed, as it may be the hash of a file that holds a secret."""
    return id_of(sha256(evidence.encode(errors="surrogatepass")).hexdigest()).hex()[:32]


def _acceptances_for(snapshot: Snapshot) -> Iterator[tuple[tuple[str, str], int | None]]:
    """Those of the version itself, and of what it was built on."""
    version = snapshot.version
    sources = [snapshot.pk, version.snapshot_id]
    base = captured_ancestor(version)
    if base and _share_acceptances(base.vdisk, version.vdisk):
        sources.append(base.snapshot_id)
    rows = Finding.objects.filter(snapshot__in=sources).exclude(acceptance=None)
    for row in rows:
        yield (row.identity, row.evidence), row.acceptance_id


def _share_acceptances(one: VDisk, other: VDisk) -> bool:
    """What is good enough for test has not been accepted for prod."""
    return one.environment_id == other.environment_id
