"""What a scan can find, how much it matters, and what Windows would do about it."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from portal.hives.names import join_path

Severity = Literal["note", "warning", "error"]

# Past either limit, findings are counted instead of listed.
MAX_LISTED_PER_KIND = 10_000
MAX_PATH_CHARACTERS_PER_KIND = 4_000_000


class Finding(NamedTuple):
    kind: str
    severity: Severity
    path: str  # the damaged key; the root for what concerns the whole file
    message: str
    at_load: str
    loses_data: bool  # loading would fail, or drop or replace something


class Kind(NamedTuple):
    severity: Severity
    loses_data: bool
    at_load: str


_FAILS = Kind("error", True, "Windows refuses to load the hive.")
_DISCARDS_CELLS = Kind("error", True, "Windows discards the cells there, or refuses the hive.")
_DROPS_KEY = Kind("error", True, "Windows drops the subkey and everything under it.")
_DROPS_VALUES = Kind("error", True, "Windows drops the value, or all values of the key.")
_CORRECTS = Kind("warning", False, "Windows corrects it.")
_ACCEPTS = Kind("note", False, "Windows accepts it.")

KINDS = {
    "dirty": Kind("note", False, "Windows applies the logs, which may hold newer changes."),
    "bad_base_block": Kind("error", True, "Windows refuses the hive unless a log repairs it."),
    "truncated": _FAILS,
    "bad_bin": _DISCARDS_CELLS,
    "bad_cell": _DISCARDS_CELLS,
    "bad_root": _FAILS,
    "bad_key": _DROPS_KEY,
    "cycle": _DROPS_KEY,
    "too_deep": Kind("error", True, "Windows drops the subkeys, or refuses the hive."),
    "bad_subkey_list": Kind("error", True, "Windows drops all subkeys of the key."),
    "wrong_order": _DROPS_KEY,
    "duplicate_key": _DROPS_KEY,
    "wrong_hash": Kind("error", False, "Windows lists the subkey, but may not find it by name."),
    "wrong_parent": _CORRECTS,
    "wrong_subkey_count": _CORRECTS,
    "bad_class": Kind("error", True, "Windows clears the class."),
    "bad_value_list": Kind("error", True, "Windows drops all values of the key."),
    "bad_value": _DROPS_VALUES,
    "bad_value_data": _DROPS_VALUES,
    "duplicate_value": Kind("warning", False, "Windows accepts it, and finds only the first."),
    "bad_security": Kind("error", True, "Windows gives the key the permissions of its parent."),
    "wrong_security_count": _CORRECTS,
    "broken_security_ring": Kind("error", True, "Windows may reset the permissions of keys."),
    "no_owner": Kind("warning", False, "Windows accepts it."),
    "no_dacl": Kind("warning", False, "Windows accepts it, and lets everyone in."),
    "empty_dacl": Kind("warning", False, "Windows accepts it, and lets nobody in."),
    "uncertain_name": Kind("note", False, "Windows accepts it if its own case table agrees."),
    "low_maximum": _ACCEPTS,
    "newer_list": _ACCEPTS,
    "duplicate_descriptor": _ACCEPTS,
    "unreferenced_cells": _ACCEPTS,
}

REFUSED_AT_LOAD = frozenset(name for name, kind in KINDS.items() if "refuses" in kind.at_load)
ALWAYS_REFUSED_AT_LOAD = frozenset(name for name, kind in KINDS.items() if kind is _FAILS)


class Findings:
    """Collects findings, in bounded memory however bad the hive is."""

    def __init__(self, path_of: Callable[[int], str]) -> None:
        self._path_of = path_of
        self._listed: list[Finding] = []
        self._counts: Counter[str] = Counter()
        self._characters: Counter[str] = Counter()
        self.unlisted: Counter[str] = Counter()

    def add(self, kind: str, message: str, row: int = 0, subkey: str = "") -> None:
        """Report on the key in a row of the index, or on a subkey of it that has no row."""
        if (
            self._counts[kind] >= MAX_LISTED_PER_KIND
            or self._characters[kind] >= MAX_PATH_CHARACTERS_PER_KIND
        ):
            self.unlisted[kind] += 1
            return
        path = self._path_of(row)
        self._listed.append(_finding(kind, join_path(path, subkey) if subkey else path, message))
        self._counts[kind] += 1
        self._characters[kind] += len(path) + len(message)

    def by_path(self) -> list[Finding]:
        summaries = [
            _finding(kind, "\\", f"{count:,} more findings of this kind are not listed.")
            for kind, count in self.unlisted.items()
            if count
        ]
        return sorted(self._listed + summaries, key=lambda finding: finding.path)


def _finding(kind: str, path: str, message: str) -> Finding:
    severity, loses_data, at_load = KINDS[kind]
    return Finding(kind, severity, path, message, at_load, loses_data)
