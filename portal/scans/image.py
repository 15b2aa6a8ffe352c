"""Finds damage and risk in a snapshot. A check is a function listed in CHECKS."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from portal import hives
from portal.changes import paths
from portal.changes.image import HIVE_FILES
from portal.changes.masking import printable
from portal.changes.model import Address
from portal.scans.access import locked_keys
from portal.scans.files import damaged_files, unreadable_files
from portal.scans.finding import Finding
from portal.scans.references import missing_files
from portal.scans.subject import RESTORE, Subject

MB = 2**20
SUDDEN_GROWTH = 16 * MB  # and to twice the size: a big install adds less than that

_NUMBER = re.compile(r"\b0x[0-9a-f]+|\b\d[\d,]*\b")


def scan_image(image: Subject) -> list[Finding]:
    return [
        replace(finding, path=printable(finding.path), message=printable(finding.message))
        for check in CHECKS
        for finding in check(image)
    ]


def _missing_hives(image: Subject) -> Iterator[Finding]:
    for area, file in HIVE_FILES.items():
        if area in image.reader.image.hives:
            continue
        found = Finding("missing_hive", "error", area, f"{file} is missing. {RESTORE}")
        was_there = any(area in past.reader.image.hives for past in image.earlier)
        if area in ("SYSTEM", "SOFTWARE") or was_there or any(image.precedents(found)):
            yield found


def _hive_contents(image: Subject) -> Iterator[Finding]:
    for area in image.reader.image.hives:
        try:
            index = hives.scan(image.reader.hive_bytes(area))
        except hives.NotAHive:
            message = f"{HIVE_FILES[area]} is not a registry hive. {RESTORE}"
            yield Finding("not_a_hive", "error", area, message)
            continue
        for found in index.findings:
            path = paths.full(Address(area, found.path))
            # Offsets and counts move with every boot, while the damage stays the same.
            evidence = _NUMBER.sub("", found.message)
            message = f"{found.message} {found.at_load}"
            yield Finding(found.kind, found.severity, path, message, evidence)
        yield from locked_keys(image, area, index)


def _control_set(image: Subject) -> Iterator[Finding]:
    if image.reader.has_key("SYSTEM", paths.ROOT) and not image.reader.control_set:
        message = f"It names no control set that exists, so Windows cannot start. {RESTORE}"
        yield Finding("no_control_set", "error", r"SYSTEM\Select", message)


def _hive_growth(image: Subject) -> Iterator[Finding]:
    """It stands in later versions until the hive shrinks."""
    for area, hive in image.reader.image.hives.items():
        found = Finding("hive_growth", "warning", area, "")
        sizes = [it.size for past in image.earlier if (it := past.reader.image.hives.get(area))]
        before = min(sizes, default=hive.size)
        if hive.size >= max(2 * before, before + SUDDEN_GROWTH):
            message = (
                f"It grew from {before / MB:,.0f} MB to {hive.size / MB:,.0f} MB in one version, "
                "which slows every boot. That version's changes show what wrote so much."
            )
            yield replace(found, message=message, evidence=message)
        elif hive.size >= 0.9 * max(sizes, default=0):
            for precedent in list(image.precedents(found))[:1]:
                yield replace(found, message=precedent.message, evidence=precedent.message)


CHECKS: tuple[Callable[[Subject], Iterator[Finding]], ...] = (
    _missing_hives,
    _hive_contents,
    _control_set,
    _hive_growth,
    unreadable_files,
    damaged_files,
    missing_files,
)
