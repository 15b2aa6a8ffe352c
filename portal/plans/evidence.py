"""What an image holds once a manual step is done: a package, a driver, a program's version."""

import re
from collections.abc import Iterator, Sequence

from portal.changes import inventory, masking, paths
from portal.changes.model import VOLUME, Change, FileState, Kind, Op, ValueState
from portal.changes.reader import Reader
from portal.changes.rulebook import DRIVERS, SERVICING
from portal.formats import registry
from portal.hives import fold
from portal.plans.model import Evidence, Proof

_PACKAGES = rf"{paths.CURRENT_VERSION}\Component Based Servicing\Packages"
_INSTALLED = 112
_PACKAGE_FOLDERS = {
    fold(rf"{paths.SYSTEM32}\DriverStore\FileRepository"),
    r"\PROGRAM FILES\WINDOWSAPPS",
}
_UNINSTALL = re.compile(rf"(?:\\WOW6432NODE)?{re.escape(fold(inventory.UNINSTALL))}\\[^\\]+")


def evidence_of(rule: str, change: Change, source: Reader) -> Iterator[Evidence]:
    """What this change, which the rule held back, would leave in the target if done by hand."""
    for proof, name, detail in _proofs(rule, change, source):
        yield Evidence(proof, masking.printable(name), masking.printable(detail))


def _proofs(rule: str, change: Change, source: Reader) -> Iterator[tuple[Proof, str, str]]:
    address, after = change.address, change.after
    parent, name = fold(paths.parent(address.path)), fold(address.name or "")
    if address.area == "SOFTWARE" and isinstance(after, ValueState):
        if rule == SERVICING and parent == fold(_PACKAGES) and name == "CURRENTSTATE":
            if registry.number(after.type, after.data) == _INSTALLED:
                yield Proof.PACKAGE, paths.leaf(address.path), ""
        elif name == "DISPLAYVERSION" and _UNINSTALL.fullmatch(fold(address.path)):
            title = source.text(address.area, address.path, "DisplayName")
            yield Proof.PROGRAM, title, registry.string(after.data)
    elif address.area == VOLUME and isinstance(after, FileState):
        if change.op is Op.ADDED and parent in _PACKAGE_FOLDERS:
            yield Proof.FILE, address.path, ""
        elif rule == DRIVERS and paths.suffix(address.path) == "sys" and after.sha256:
            yield Proof.FILE, address.path, after.sha256
    elif rule == DRIVERS and change.kind is Kind.KEY and parent == fold(paths.SERVICES):
        proof = Proof.NO_SERVICE if change.op is Op.REMOVED else Proof.SERVICE
        yield proof, paths.leaf(address.path), ""


def is_evident(evidence: Sequence[Evidence], image: Reader) -> bool:
    """A step that leaves no evidence is never seen to be done."""
    return bool(evidence) and all(_holds(it, image) for it in evidence)


def _holds(evidence: Evidence, image: Reader) -> bool:
    name, detail = evidence.name, evidence.detail
    match evidence.proof:
        case Proof.PACKAGE:
            return _has_package(image, name)
        case Proof.PROGRAM:
            return any((it.name, it.version) == (name, detail) for it in inventory.programs(image))
        case Proof.FILE:
            entry = image.entry(name)
            return entry is not None and detail in ("", entry.sha256)
        case Proof.SERVICE:
            return image.has_key("SYSTEM", rf"{paths.SERVICES}\{name}")
        case Proof.NO_SERVICE:
            services = image.subkey_names("SYSTEM", paths.SERVICES)
            return bool(services) and fold(name) not in map(fold, services)


def _has_package(image: Reader, package: str) -> bool:
    """Or a later version of it: each cumulative update holds the earlier ones."""

    def is_installed(name: str) -> bool:
        return image.number("SOFTWARE", rf"{_PACKAGES}\{name}", "CurrentState") == _INSTALLED

    family, version = _identity(package)
    return is_installed(package) or any(
        other == family and later[:1] == version[:1] and later > version and is_installed(name)
        for name in image.subkey_names("SOFTWARE", _PACKAGES)
        for other, later in [_identity(name)]
    )


def _identity(package: str) -> tuple[str, list[int]]:
    family, _, version = fold(package).rpartition("~")
    return family, [int(number) for number in re.findall(r"\d{1,18}", version)]
