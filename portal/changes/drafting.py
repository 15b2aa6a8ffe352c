"""Writing site rules: patterns as people type them, and patterns suggested by a comparison."""

import re
from collections.abc import Iterable
from math import prod

from portal.changes import paths
from portal.changes.image import HIVE_FILES
from portal.changes.masking import MASK
from portal.changes.model import VOLUME, Address, Kind, Op
from portal.changes.patterns import CHOICE, Patterns, spelled_out
from portal.hives import fold

LONGEST, MOST_CHOICES = 1000, 200

# How Explorer, regedit and the portal's own pages spell the start of a path.
_STARTS = [
    (re.compile(pattern, re.IGNORECASE), start)
    for pattern, start in (
        (r"^Computer\\", ""),
        (r"^(?:HKLM:?|HKEY_LOCAL_MACHINE)\\", ""),
        (r"^(?:HKCR:?|HKEY_CLASSES_ROOT)\\", r"SOFTWARE\\Classes\\"),
        (r"^(?:HKU:?|HKEY_USERS)\\\.DEFAULT\\", r"DEFAULT\\"),
        (r"^(?:HKCU:?|HKEY_CURRENT_USER)\\", r"NTUSER\\"),
        (r"^C:\\", r"\\"),
        (r"^SYSTEM\\ControlSet\d+(?=[\\:]|$)", r"SYSTEM\\CurrentControlSet"),
        (r"\s+:\s+", ":"),
        (r"\\+(?=:|$)", ""),
        (r":\(Default\)$", ":"),
    )
]
# Installers write here, so a rule that covered one of these whole would hide people's work.
_SHARED_PLACES = (
    "SYSTEM",
    "SOFTWARE",
    r"NTUSER\Software",
    f"SYSTEM{paths.SERVICES}",
    *(rf"SOFTWARE\{key}" for key in ("Microsoft", "Policies", "Classes", r"Classes\CLSID")),
    *(f"SOFTWARE{paths.CURRENT_VERSION}{key}" for key in ("", r"\Run", r"\Uninstall")),
    *(r"\Program Files", r"\Program Files (x86)", r"\ProgramData", r"\Users\Default"),
    *(r"\Windows", r"\Windows\Installer", paths.SYSTEM32),
)
_ANY_NAME = "\uffff"
_SPECIAL = re.compile(rf"[*:]|{MASK}|{CHOICE.pattern}|<[^\\]*>|\ufffd|^\s+|\s+$")
_SERIAL = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d[\d_-]{2,}\d", re.IGNORECASE)


def plain_path(typed: str) -> str:
    path = typed.strip().strip('"')
    for spelling, start in _STARTS:
        path = spelling.sub(start, path, count=1)
    return path


def tidy(typed: str) -> str:
    """The pattern that was meant. Raises ValueError, with the cause and the next step."""
    if len(typed) > LONGEST:
        raise ValueError(f"It is longer than {LONGEST:,} characters. Split it into several.")
    pattern = plain_path(typed)
    if _choice_count(pattern) > MOST_CHOICES:
        raise ValueError(f"It has more than {MOST_CHOICES} choices. Split it, or use *.")
    for choice in spelled_out(pattern):
        path, colon, _ = choice.partition(":")
        area, *names = path.split("\\")
        if area not in (*HIVE_FILES, VOLUME) or not (area or names):
            raise ValueError(
                f"Start it with \\ for a file, or with a hive: {', '.join(HIVE_FILES)}."
            )
        if "" in names or (area == VOLUME and "/" in path):
            raise ValueError("Put one backslash between each two names.")
        if colon and area == VOLUME:
            raise ValueError("A colon names a registry value, and this is a file. Remove it.")
    return pattern


def swallowed_place(pattern: str) -> str | None:
    """A place that programs share, all of which the pattern covers."""
    patterns = Patterns([(pattern, True)])
    for place in _SHARED_PLACES:
        area, _, path = place.partition("\\")
        path = paths.ROOT + path
        probes = [Address(area, paths.join(path, _ANY_NAME))]
        probes += [Address(area, path, _ANY_NAME)] * (area != VOLUME)
        if any(map(patterns.labels, probes)):
            return place
    return None


def narrowest_pattern(kind: Kind, op: Op, address: Address, is_folder: bool) -> str | None:
    """For this change and its like at the next boot. None if any pattern would hide more."""
    came_or_went = op in (Op.ADDED, Op.REMOVED)
    if op is Op.UNREADABLE or kind is Kind.PERMISSION or address.element is not None:
        return None
    if not came_or_went and (kind is Kind.KEY or is_folder):
        return None
    *folders, leaf = (_SPECIAL.sub("*", name) for name in paths.full(address).split("\\"))
    if address.name is None:
        start, last = "".join(f"{name}\\" for name in folders), leaf
    else:
        start, last = "\\".join([*folders, leaf]) + ":", _SPECIAL.sub("*", address.name)
    general = _SERIAL.sub("*", last)
    keeps_a_name = re.search(r"[^\W\d_]{2}", general.partition(".")[0])
    pattern = re.sub(r"\*+", "*", start + (general if came_or_went and keeps_a_name else last))
    return None if len(pattern) > LONGEST or swallowed_place(pattern) else pattern


def without_repeats(patterns: Iterable[str]) -> list[str]:
    """Parents come first, and cover what lies beneath."""
    kept: dict[str, str] = {}
    for pattern in patterns:
        path = paths.ROOT + fold(pattern).partition(":")[0].lstrip("\\")
        if not any(place in kept for place in (path, *paths.ancestors(path))):
            kept.setdefault(paths.ROOT + fold(pattern).lstrip("\\"), pattern)
    return list(kept.values())


def _choice_count(pattern: str) -> int:
    """At least as many as it spells out."""
    counts = []
    while choice := CHOICE.search(pattern):
        counts.append(choice[1].count(",") + 1)
        pattern = pattern[: choice.start()] + pattern[choice.end() :]
    return prod(counts)
