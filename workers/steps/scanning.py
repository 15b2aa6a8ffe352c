from portal.actions.findings import save_scan
from portal.actions.scans import doubt_parent
from portal.models import Snapshot, Version
from portal.queries.scans import subject_of
from portal.scans.facts import facts
from portal.scans.files import doubts_the_past
from portal.scans.image import scan_image
from workers.run import Run


def scan(run: Run, snapshot: Snapshot) -> None:
    subject = subject_of(snapshot)
    found, described = scan_image(subject), facts(subject.reader.image)
    has_doubts = doubts_the_past(subject)
    with run.writing():
        save_scan(snapshot, described, found)
        if has_doubts:
            doubt_parent(snapshot.version)


def scan_descendants(run: Run, version: Version) -> None:
    """A scan compares with the parent, so news of a version travels down until it changes none."""
    pending = list(version.children.all())
    while pending:
        child = pending.pop()
        if child.snapshot:
            before = set(child.snapshot.findings.values_list("pk"))
            scan(run, child.snapshot)
            if before == set(child.snapshot.findings.values_list("pk")):
                continue
        pending += child.children.all()
