"""Services, COM servers, products and updates whose file is missing.

A sound Windows has many such leftovers. So most count only where an earlier version had the file.
"""

import ntpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from portal.changes import paths
from portal.changes.reader import Reader
from portal.formats import registry
from portal.hives import Key, Unreadable, fold
from portal.hives.findings import Severity
from portal.scans.finding import Finding
from portal.scans.subject import RESTORE, Subject

_AUTOMATIC, _DISABLED = 2, 4  # a service's Start; below 2 it loads with the kernel
_INSTALLED = 112  # a package's CurrentState
# The severity if no version is known to have had the file, and if one did.
_GRAVE: tuple[Severity, Severity] = ("warning", "error")
_MILD: tuple[Severity, Severity] = ("note", "warning")
_PRODUCTS = rf"{paths.CURRENT_VERSION}\Installer\UserData\S-1-5-18\Products"
_PACKAGES = rf"{paths.CURRENT_VERSION}\Component Based Servicing\Packages"
_FOLDERS = {
    "C:": "",
    "%SYSTEMDRIVE%": "",
    "%SYSTEMROOT%": r"\Windows",
    "%WINDIR%": r"\Windows",
    r"\SYSTEMROOT": r"\Windows",
    "SYSTEM32": paths.SYSTEM32,
    "%PROGRAMFILES%": r"\Program Files",
    "%PROGRAMFILES(X86)%": r"\Program Files (x86)",
    "%COMMONPROGRAMFILES%": r"\Program Files\Common Files",
    "%PROGRAMDATA%": r"\ProgramData",
}
# Only a whole path on the system volume, without variables or 8.3 names, can be looked up.
_COMMAND = re.compile(
    rf'\s*"?(?:\\\?\?\\)?({"|".join(map(re.escape, _FOLDERS))})'
    r'(\\[^"%~:<>|*?]{1,260}?\.(?:exe|dll|sys|ocx|msi))(?=$|[" ,/])',
    re.IGNORECASE | re.ASCII,
)
_TWINS = (  # where a 32-bit process lands
    ("\\WINDOWS\\SYSTEM32\\", "\\WINDOWS\\SYSWOW64\\"),
    ("\\PROGRAM FILES\\", "\\PROGRAM FILES (X86)\\"),
)


class Reference(NamedTuple):
    need: str
    path: str  # empty where it cannot be looked up
    if_never_there: Severity
    if_lost: Severity


def missing_files(image: Subject) -> Iterator[Finding]:
    reader = image.reader
    reported = set()
    # The gravest kinds come first, as a file is reported once.
    for reference in (*_installed(reader), *_services(reader), *_com_servers(reader)):
        path = reference.path
        if not path or fold(path) in reported or not _is_missing(reader, path):
            continue
        reported.add(fold(path))
        known = (past.reader.entry(it) for it in _places(path) for past in image.earlier)
        lost = next(filter(None, known), None)
        severity = reference.if_lost if lost else reference.if_never_there
        found = Finding("missing_file", severity, lost.path if lost else path, "")
        if not lost:
            found = _as_first_found(image, found)
        severity = image.severity_kept(found)
        advice = "Uninstallers leave such entries behind." if severity == "note" else RESTORE
        message = f"It is missing, though {reference.need}. {advice}"
        yield replace(found, severity=severity, message=message)


def _file_in(command: str) -> str:
    match = _COMMAND.match(command)
    # With the drive, so that C:\\Windows is not taken for a share.
    return ntpath.normpath(f"C:{_FOLDERS[match[1].upper()]}{match[2]}")[2:] if match else ""


def _as_first_found(image: Subject, found: Finding) -> Finding:
    """With the path of the file that was lost, which the registry may spell otherwise."""
    for place in _places(found.path):
        for precedent in image.precedents(replace(found, path=place)):
            return replace(found, path=precedent.path)
    return found


def _places(path: str) -> list[str]:
    folded = fold(path)
    return [path, *(twin + folded[len(it) :] for it, twin in _TWINS if folded.startswith(it))]


def _is_missing(reader: Reader, path: str) -> bool:
    if any(map(reader.entry, _places(path))):
        return False
    folder = next(filter(None, map(reader.entry, paths.ancestors(path))), None)
    return bool(folder and not folder.reparse and not folder.error)  # else it may lie behind it


def _installed(reader: Reader) -> Iterator[Reference]:
    for product in _subkeys(reader, "SOFTWARE", _PRODUCTS):
        name = _text(product, "DisplayName", "InstallProperties") or product.name
        package = _file_in(_text(product, "LocalPackage", "InstallProperties"))
        yield Reference(f"{name} needs it to be updated or removed", package, *_GRAVE)
    for update in _subkeys(reader, "SOFTWARE", _PACKAGES):
        if _number(update, "CurrentState") == _INSTALLED:
            manifest = rf"\Windows\servicing\Packages\{update.name}.mum"
            yield Reference("Windows needs it to install updates", manifest, *_GRAVE)


def _services(reader: Reader) -> Iterator[Reference]:
    for service in _subkeys(reader, "SYSTEM", paths.SERVICES):
        start = _number(service, "Start")
        if start is None or start == _DISABLED:
            continue
        severities = _GRAVE if start <= _AUTOMATIC else _MILD
        for command in (
            _text(service, "ImagePath"),
            _text(service, "ServiceDll", "Parameters") or _text(service, "ServiceDll"),
        ):
            yield Reference(f"the service {service.name} runs it", _file_in(command), *severities)


def _com_servers(reader: Reader) -> Iterator[Reference]:
    for view in paths.VIEWS:
        for server in _subkeys(reader, "SOFTWARE", rf"\Classes{view}\CLSID"):
            for kind in ("InprocServer32", "LocalServer32"):
                if command := _text(server, "", kind):
                    yield Reference(
                        f"the COM class {server.name} loads it", _file_in(command), *_MILD
                    )


# What damage to a hive hides from these three, the scan of that hive reports.
def _subkeys(reader: Reader, area: str, path: str) -> list[Key]:
    with suppress(Unreadable):
        if key := reader.key(area, path):
            return key.subkeys()
    return []


def _text(key: Key, name: str, subkey: str = "") -> str:
    with suppress(Unreadable):
        holder = key.subkey(subkey) if subkey else key
        value = holder.value(name) if holder else None
        if value and value.type in registry.STRING_TYPES:
            return registry.string(value.data)
    return ""


def _number(key: Key, name: str) -> int | None:
    with suppress(Unreadable):
        if value := key.value(name):
            return registry.number(value.type, value.data)
    return None
