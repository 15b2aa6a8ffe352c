from dataclasses import replace

from portal.changes.reader import Reader
from portal.formats import filelist
from portal.hives import fold
from portal.scans.flaws import find_flaw, sample_size
from portal.scans.image import scan_image
from portal.scans.subject import Subject


def scanned(*disks):
    """The last of some consecutive versions, with its findings."""
    earlier = []
    for disk in disks:
        image, flaws = disk.image(), {}
        for entry in filelist.entries(image.files.read()):
            size = None if entry.is_folder or entry.error else sample_size(entry)
            sample = None if size is None else disk.read(entry.path)[:size]
            if flaw := find_flaw(entry, sample, "", None):
                flaws[fold(entry.path)] = flaw
        subject = Subject(Reader(image), flaws, earlier=earlier)
        earlier = [replace(subject, findings={it.identity: it for it in scan_image(subject)})]
    return earlier[0]


def alarms(subject):
    findings = subject.findings.values()
    return [(it.kind, it.severity, it.path) for it in findings if it.severity != "note"]
