"""What an image says of itself: its programs, its services, and the work it has left undone."""

from typing import NamedTuple

from portal.changes import paths
from portal.changes.reader import Reader
from portal.formats import registry
from portal.hives import fold

UNINSTALL = rf"{paths.CURRENT_VERSION}\Uninstall"
_PENDING_KEYS = (
    rf"{paths.CURRENT_VERSION}\Component Based Servicing\RebootPending",
    rf"{paths.CURRENT_VERSION}\WindowsUpdate\Auto Update\RebootRequired",
)
_PENDING_FILE = r"\Windows\WinSxS\pending.xml"


class Program(NamedTuple):
    name: str
    version: str
    publisher: str
    folder: str  # folded; empty when the installer did not record it
    key: str  # the name of its Uninstall key


def programs(image: Reader) -> list[Program]:
    found = []
    for view in paths.VIEWS:
        for key in image.subkey_names("SOFTWARE", view + UNINSTALL):
            name, version, publisher, location = (
                image.text("SOFTWARE", rf"{view}{UNINSTALL}\{key}", value)
                for value in ("DisplayName", "DisplayVersion", "Publisher", "InstallLocation")
            )
            if name:
                folder = next(iter(paths.files_named_in(location)), "")
                found.append(Program(name, version, publisher, folder, key))
    return found


def service_of(area: str, path: str) -> str:
    """The name of the service whose key this is or lies under, or nothing."""
    if area != "SYSTEM" or not paths.is_within(path, paths.SERVICES):
        return ""
    return path[len(paths.SERVICES) + 1 :].partition("\\")[0]


def service_files(image: Reader, service: str) -> list[str]:
    """The folded path of its code, where that is on the system volume."""
    key = rf"{paths.SERVICES}\{service}"
    library = image.text("SYSTEM", rf"{key}\Parameters", "ServiceDll")
    return paths.files_named_in(library or image.text("SYSTEM", key, "ImagePath"))[:1]


def is_driver(image: Reader, service: str) -> bool:
    return image.number("SYSTEM", rf"{paths.SERVICES}\{service}", "Type") in (1, 2, 8)


def pending_servicing(image: Reader) -> list[str]:
    """The paths that show it."""
    signs = [f"SOFTWARE{path}" for path in _PENDING_KEYS if image.has_key("SOFTWARE", path)]
    return [*signs, _PENDING_FILE] if image.entry(_PENDING_FILE) else signs


def pending_renames(image: Reader) -> set[str]:
    """The folded paths that the next boot will move, replace or delete."""
    return {
        fold(text).partition(":")[2]
        for name in ("PendingFileRenameOperations", "PendingFileRenameOperations2")
        for text in registry.strings(image.data("SYSTEM", paths.SESSION_MANAGER, name).data)
    } - {""}


def is_sealed(image: Reader) -> bool | None:
    """By the state that BIS-F records; None without it."""
    state = image.text("SOFTWARE", r"\Login Consultants\BISF", "LIC_BISF_PersState")
    return state.lower() == "afterprep" if state else None
