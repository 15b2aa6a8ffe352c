"""Stored snapshots, in the form that a scan takes."""

from typing import cast

from portal.changes.reader import Reader
from portal.hives.findings import Severity
from portal.models import Snapshot
from portal.queries.findings import captured_ancestor
from portal.queries.images import image_of
from portal.scans import flaws
from portal.scans.finding import Finding
from portal.scans.subject import Subject


def flaws_of(snapshot: Snapshot | None) -> flaws.Flaws:
    return flaws.unpack(snapshot.flaws.read()) if snapshot and snapshot.flaws else {}


def subject_of(snapshot: Snapshot) -> Subject:
    version = snapshot.version
    own = version.snapshots.filter(pk__lt=snapshot.pk).exclude(scanned_at=None).order_by("pk")
    ancestor = captured_ancestor(version)
    earlier = [_past(it) for it in (own.last(), ancestor.snapshot if ancestor else None) if it]
    return Subject(Reader(image_of(snapshot)), flaws_of(snapshot), earlier=earlier)


def _past(snapshot: Snapshot) -> Subject:
    findings = {
        row.identity: Finding(row.kind, cast(Severity, row.severity), row.path, row.message)
        for row in snapshot.findings.all()
    }
    return Subject(Reader(image_of(snapshot)), flaws_of(snapshot), findings)
