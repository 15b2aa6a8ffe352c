"""Finds damage and risk in a snapshot. A check is a function listed in CHECKS."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from portal import hives
from portal.changes import paths
from portal.changes.image import HIVE_FILES, Image
from portal.changes.masking import printable
from portal.changes.model import Address
from portal.changes.reader import Reader
from portal.scans.finding import Finding

_RESTORE = "Restore it from an earlier version."


def scan_image(image: Image) -> list[Finding]:
    reader = Reader(image)
    return [
        replace(finding, path=printable(finding.path), message=printable(finding.message))
        for check in CHECKS
        for finding in check(reader)
    ]


def _missing_hives(image: Reader) -> Iterator[Finding]:
    for area in ("SYSTEM", "SOFTWARE"):
        if area not in image.image.hives:
            message = f"{HIVE_FILES[area]} is missing, so Windows cannot start. {_RESTORE}"
            yield Finding("missing_hive", "error", area, message)


def _hive_structure(image: Reader) -> Iterator[Finding]:
    for area in image.image.hives:
        try:
            index = hives.scan(image.hive_bytes(area))
        except hives.NotAHive:
            message = f"{HIVE_FILES[area]} is not a registry hive. {_RESTORE}"
            yield Finding("not_a_hive", "error", area, message)
            continue
        for found in index.findings:
            path = paths.full(Address(area, found.path))
            yield Finding(found.kind, found.severity, path, f"{found.message} {found.at_load}")


def _control_set(image: Reader) -> Iterator[Finding]:
    if image.has_key("SYSTEM", paths.ROOT) and not image.control_set:
        message = f"It names no control set that exists, so Windows cannot start. {_RESTORE}"
        yield Finding("no_control_set", "error", r"SYSTEM\Select", message)


def _unreadable_files(image: Reader) -> Iterator[Finding]:
    for entry in image.unreadable_entries():
        message = (
            f"The server could not read it (Win32 error {entry.error}), so its state is unknown. "
            "Capture the version again; if the error stays, run chkdsk in a new version."
        )
        yield Finding("unreadable_file", "warning", entry.path, message)


CHECKS: tuple[Callable[[Reader], Iterator[Finding]], ...] = (
    _missing_hives,
    _hive_structure,
    _control_set,
    _unreadable_files,
)
