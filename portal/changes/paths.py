"""Paths within a hive or the volume, and the well-known ones."""

import re
from collections.abc import Iterator

from portal.changes.image import HIVE_FILES
from portal.changes.model import CURRENT_CONTROL_SET, Address
from portal.hives import fold

ROOT = "\\"
CONTROL_SET = rf"\{CURRENT_CONTROL_SET}"
SERVICES = rf"{CONTROL_SET}\Services"
SESSION_MANAGER = rf"{CONTROL_SET}\Control\Session Manager"
CURRENT_VERSION = r"\Microsoft\Windows\CurrentVersion"
WINDOWS_NT = r"\Microsoft\Windows NT\CurrentVersion"
SYSTEM32 = r"\Windows\System32"
GROUP_POLICY = rf"{SYSTEM32}\GroupPolicy"
TASKS = rf"{SYSTEM32}\Tasks"
VIEWS = ("", r"\Wow6432Node")  # of SOFTWARE
SET_ASIDE = ".damaged-"  # with a number, it ends the name of a branch that a repair renamed
_SET_ASIDE = re.compile(rf"{re.escape(SET_ASIDE)}\d+(\\|\Z)")

HIVE_PATHS = frozenset(fold(path) for path in HIVE_FILES.values())
HIVE_LOGS = frozenset(path + log for path in HIVE_PATHS for log in (".LOG", ".LOG1", ".LOG2"))

_PREFIXES = {
    "%SYSTEMROOT%": r"\WINDOWS",
    "%WINDIR%": r"\WINDOWS",
    r"\SYSTEMROOT": r"\WINDOWS",
    "SYSTEM32": r"\WINDOWS\SYSTEM32",
    "%PROGRAMFILES%": r"\PROGRAM FILES",
    "%PROGRAMFILES(X86)%": r"\PROGRAM FILES (X86)",
    "%PROGRAMDATA%": r"\PROGRAMDATA",
    "%SYSTEMDRIVE%": "",
    "C:": "",
}
_MENTION = re.compile(
    rf"({'|'.join(map(re.escape, _PREFIXES))})"
    r'(\\[^\0\r\n"<>|;,*?:]{0,260}?)(?:(?<=\.EXE) |(?=[\0\r\n"<>|;,*?:]|$))'
)

Identity = tuple[str, str, str | None]


def identity(address: Address) -> Identity:
    """Equal for addresses of the same key, value or file."""
    return address.area, fold(address.path), None if address.name is None else fold(address.name)


def order(address: Address) -> tuple[str, list[str], bool, str]:
    """Sorts a key or folder before its values, and those before what lies beneath."""
    area, path, name = identity(address)
    return area, path.rstrip("\\").split("\\"), name is not None, name or ""


def parent(path: str) -> str:
    return path.rpartition("\\")[0] or ROOT


def leaf(path: str) -> str:
    return path.rpartition("\\")[2]


def join(path: str, name: str) -> str:
    return ROOT + name if path == ROOT else f"{path}\\{name}"


def ancestors(path: str) -> Iterator[str]:
    """Nearest first, ending with the root."""
    while path != ROOT:
        path = parent(path)
        yield path


def is_within(path: str, top: str) -> bool:
    return top == ROOT or fold(path[: len(top) + 1]) in (fold(top), fold(top) + "\\")


def is_set_aside(path: str) -> bool:
    return bool(_SET_ASIDE.search(path))


def suffix(path: str) -> str:
    """In lower case, without the dot."""
    _, dot, ending = leaf(path).rpartition(".")
    return ending.lower() if dot else ""


def full(address: Address) -> str:
    return (address.area + address.path).rstrip("\\") or ROOT


def files_named_in(text: str) -> list[str]:
    """The folded paths on the system volume that a command line or setting names."""
    if "\\" not in text:
        return []
    return [_PREFIXES[start] + rest.rstrip("\\ ") for start, rest in _MENTION.findall(fold(text))]
