"""What a repair restores from, and which donors will not do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from portal import hives
from portal.changes import paths
from portal.changes.image import Image
from portal.changes.model import VOLUME, Address
from portal.changes.reader import Reader
from portal.hives import Unreadable, fold
from portal.plans.ledger import some
from portal.plans.repair.damage import Damage, structural_faults

SERVICING = rf"{paths.CURRENT_VERSION}\Component Based Servicing"
_PACKAGES, _PACKAGE_FILES = rf"{SERVICING}\Packages", r"\Windows\servicing\Packages"
_INSTALLED = 112


@dataclass(frozen=True)
class Donor:
    image: Image
    values: Mapping[str, str]  # of its environment
    is_same_machine: bool  # so that its identity may be restored too


def address_in(donor: Reader, damage: Damage) -> Address:
    """The donor may boot another control set."""
    address, active = damage.address, paths.ROOT + damage.control_set
    if address.area == "SYSTEM" and damage.control_set and paths.is_within(address.path, active):
        return replace(address, path=paths.CONTROL_SET + address.path[len(active) :])
    return address


def objection(damage: Damage, donor: Donor) -> str:
    """Why this donor cannot be used, if it cannot."""
    reader, area = Reader(donor.image), damage.area
    if area != VOLUME and area not in donor.image.hives:
        return f"The donor has no {area} hive."
    try:
        if reader.state(address_in(reader, damage)) is None:
            return "The donor does not have it."
    except Unreadable:
        return "The donor is damaged there too."
    if differing := _differing_packages(damage, reader):
        return _packages_differ(differing)
    if damage.needs_replacing and not donor.is_same_machine:
        return "The whole hive must be replaced, and another vDisk's would bring its identity."
    if damage.needs_replacing and structural_faults(hives.scan(reader.hive_bytes(area))):
        return "The whole hive must be replaced, and the donor's is damaged too."
    return ""


def servicing_objection(damage: Damage, donor: Donor) -> str:
    """Why the donor's keys under SERVICING cannot be used, if they cannot."""
    differing = _manifests(Reader(damage.captured)) ^ _manifests(Reader(donor.image))
    return _packages_differ(sorted(differing)) if differing else ""


def _packages_differ(names: list[str]) -> str:
    return (
        f"The donor's installed packages differ ({some(names)}), and its record of them "
        "would stop updates from installing."
    )


def _differing_packages(damage: Damage, donor: Reader) -> list[str]:
    target = Reader(damage.captured)
    if damage.area == "COMPONENTS":
        differing = _installed(target) ^ _installed(donor)
    elif damage.area == "SOFTWARE" and (
        damage.needs_replacing or paths.is_within(damage.address.path, SERVICING)
    ):
        differing = set()  # the registry's list is the very thing that is damaged
    else:
        return []
    return sorted(differing | (_manifests(target) ^ _manifests(donor)))


def _installed(image: Reader) -> set[str]:
    return {
        fold(name)
        for name in image.subkey_names("SOFTWARE", _PACKAGES)
        if image.number("SOFTWARE", rf"{_PACKAGES}\{name}", "CurrentState") == _INSTALLED
    }


def _manifests(image: Reader) -> set[str]:
    names = (fold(paths.leaf(entry.path)) for entry in image.entries_in(_PACKAGE_FILES))
    return {name.removesuffix(".MUM") for name in names if name.endswith(".MUM")}
