"""Holds what Windows did with a copy of a hive against what our own scan foretold."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from portal import hives
from portal.changes import paths
from portal.changes.masking import printable
from portal.changes.model import Address
from portal.hives import HiveIndex, fold
from portal.hives.findings import ALWAYS_REFUSED_AT_LOAD, REFUSED_AT_LOAD, Severity
from portal.scans.finding import Finding

MOST_DISAGREEMENTS = 100  # per hive
_DISTRUST = "Trust neither scan here, and look at it on a test device."


class Walk(NamedTuple):
    keys: int
    values: int
    failures: Mapping[str, int]  # Win32 errors, by the path of the key


def refusal(area: str, ours: HiveIndex | None, error: int) -> list[Finding]:
    """Windows would not load it. `ours` is None for what we find to be no hive."""
    message = f"Windows refuses to load the hive (error {error}). Repair it."
    found = [_finding("load_refused", "error", area, paths.ROOT, message)]
    if ours and not any(finding.kind in REFUSED_AT_LOAD for finding in ours.findings):
        message = (
            "The portal's scan found nothing that would stop the hive loading. "
            "Check that the server's Windows is no older than the image's."
        )
        found.append(_finding("scans_disagree", "warning", area, paths.ROOT, message))
    return found


def disagreements(
    area: str, ours: HiveIndex | None, walk: Walk, healed: Callable[[], bytes]
) -> list[Finding]:
    """Windows loaded it. `healed` downloads the copy, which a sound hive is spared."""
    found = [
        _finding(
            "key_unopenable",
            "error",
            area,
            path,
            f"Windows cannot open or read the key, even with backup privilege (error {error}).",
        )
        for path, error in walk.failures.items()
        if not paths.is_set_aside(path)
    ]
    return found + [
        _finding("scans_disagree", "warning", area, path, f"{message} {_DISTRUST}")
        for path, message in islice(_surprises(ours, walk, healed), MOST_DISAGREEMENTS)
    ]


def _surprises(
    ours: HiveIndex | None, walk: Walk, healed: Callable[[], bytes]
) -> Iterator[tuple[str, str]]:
    if ours is None or any(it.kind in ALWAYS_REFUSED_AT_LOAD for it in ours.findings):
        yield paths.ROOT, "Windows loaded a hive that the portal's scan expects it to refuse."
        return
    foretold = [finding for finding in ours.findings if finding.severity != "note"]
    damaged = {fold(finding.path) for finding in foretold}

    def is_foretold(path: str) -> bool:
        return not damaged.isdisjoint(map(fold, (path, *paths.ancestors(path))))

    for path in walk.failures:
        if not is_foretold(path):
            yield path, "Windows fails on a key that the portal's scan finds sound."
    if not foretold and (walk.keys, walk.values) == (ours.keys, ours.values):
        return

    theirs = hives.scan(healed())
    changed = dict.fromkeys(difference.path for difference in hives.diff(ours, theirs))
    for path in changed:
        if not is_foretold(path) and (path == paths.ROOT or paths.parent(path) not in changed):
            yield path, "Loading changed or dropped a key that the portal's scan finds sound."
    if walk.failures:
        return  # they explain both what Windows left unhealed and what it did not count
    if (walk.keys, walk.values) != (theirs.keys, theirs.values):
        counts = "{0.keys:,} keys and {0.values:,} values".format
        yield paths.ROOT, f"Windows read {counts(walk)}, and the portal {counts(theirs)}."
    for finding in theirs.findings:
        if finding.severity == "error":
            yield (
                finding.path,
                f"Windows read it without complaint, and left this: {finding.message}",
            )


def _finding(kind: str, severity: Severity, area: str, path: str, message: str) -> Finding:
    place = printable(paths.full(Address(area, path)))
    return Finding(kind, severity, place, printable(message), source="windows")
