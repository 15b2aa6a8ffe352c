"""Decides each change's class: by the rulebook, and by what came with it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from portal.changes import inventory, paths, rulebook, site_rules
from portal.changes.damage import shared_damage
from portal.changes.groups import WINDOWS
from portal.changes.model import (
    VOLUME,
    Address,
    Change,
    Class,
    FileState,
    Kind,
    Op,
    PermissionState,
)
from portal.changes.reader import Reader
from portal.changes.rulebook import RULES, Rule
from portal.changes.states import ARCHIVE, NORMAL, has_contents, same_file
from portal.formats import policy, security
from portal.hives import fold

TIMES_ONLY = "Timestamps only"
SAME_PERMISSIONS = "Same permissions, stored differently"
SAME_DAMAGE = "Same damage on both sides"
SEAL_EFFECT = "Seal effects"
UNATTRIBUTED = "Unattributed"
NEVER_WRITTEN = (TIMES_ONLY, SAME_DAMAGE, rulebook.OTHER_CONTROL_SETS)  # so no site rule applies
BUILT_IN = (*RULES, TIMES_ONLY, SAME_PERMISSIONS, SAME_DAMAGE, SEAL_EFFECT, UNATTRIBUTED)

_SERVICING, _DRIVERS = RULES[rulebook.SERVICING], RULES[rulebook.DRIVERS]
_BINARIES = frozenset({"exe", "dll", "sys"})
_CITRIX_POLICIES = r"\Policies\Citrix"
_BROKER_START = paths.identity(Address("SYSTEM", rf"{paths.SERVICES}\BrokerAgent", "Start"))
_DISABLED = 4


class Ruling(NamedTuple):
    change_class: Class
    rule: str


class _Claim(NamedTuple):
    """A manual rule's hold on a change."""

    rule: Rule
    is_evidence: bool


def classify(
    changes: Sequence[Change], groups: Sequence[str], before: Reader, after: Reader
) -> list[Ruling]:
    rulings = _Classifier(changes, groups, before, after).rulings()
    return [_with_site_rules(*pair) for pair in zip(changes, rulings, strict=True)]


def _with_site_rules(change: Change, ruling: Ruling) -> Ruling:
    # What is unattributed may turn out to be carried, once the version that brought it is known.
    change_class = Class.CARRY if ruling.rule == UNATTRIBUTED else ruling.change_class
    rule = site_rules.in_force().classing(change.address, change_class)
    return (
        Ruling(Class(rule.kind), rule.name) if rule and ruling.rule not in NEVER_WRITTEN else ruling
    )


class _Classifier:
    def __init__(
        self, changes: Sequence[Change], groups: Sequence[str], before: Reader, after: Reader
    ) -> None:
        self.before, self.after = before, after
        self.rows = [
            (change, group, rulebook.match(change.address))
            for change, group in zip(changes, groups, strict=True)
        ]
        self.domain_policy = _domain_policy(before) | _domain_policy(after)
        self.shared_damage = shared_damage(changes, before, after)
        self.is_sealed = inventory.is_sealed(after)
        self.serviced = {
            state.sha256
            for change in changes
            if change.address.area == VOLUME
            and paths.is_within(change.address.path, r"\Windows\WinSxS")
            for state in (change.before, change.after)
            if isinstance(state, FileState) and state.links > 1
        }
        self.drivers = self._drivers()
        self.held_groups = self._held_groups()

    def rulings(self) -> list[Ruling]:
        fixed = [self._fixed_ruling(change, match) for change, _, match in self.rows]
        claims = [
            None if ruling else self._claim(*row)
            for ruling, row in zip(fixed, self.rows, strict=True)
        ]
        raised = {claim.rule for claim in claims if claim and claim.is_evidence}
        packages_changed = False
        for ruling, claim, (change, _, match) in zip(fixed, claims, self.rows, strict=True):
            if not ruling and _can_be_evidence(change):
                packages_changed |= match.is_package
                if not claim and not match.rules:
                    raised |= match.sign_for
        return [
            ruling or self._ruling(row, claim, raised, packages_changed)
            for ruling, claim, row in zip(fixed, claims, self.rows, strict=True)
        ]

    def _fixed_ruling(self, change: Change, match: rulebook.Match) -> Ruling | None:
        """For changes whose class does not depend on the others."""
        if match.rules and match.rules[0].change_class is Class.IDENTITY:
            return Ruling(Class.IDENTITY, match.rules[0].name)
        if (
            change.kind is not Kind.PERMISSION
            and paths.identity(change.address) in self.domain_policy
        ):
            return Ruling(Class.IDENTITY, rulebook.DOMAIN_POLICY)
        if change.op is Op.UNREADABLE and change in self.shared_damage:
            return Ruling(Class.NOISE, SAME_DAMAGE)
        before, after = change.before, change.after
        if isinstance(before, PermissionState) and isinstance(after, PermissionState):
            is_same = security.same(before.security, after.security)
            return Ruling(Class.NOISE, SAME_PERMISSIONS) if is_same else None
        if (
            change.op is Op.CHANGED
            and isinstance(before, FileState)
            and isinstance(after, FileState)
        ):
            is_same = same_file(before, after, ~(ARCHIVE | NORMAL))
            return Ruling(Class.NOISE, TIMES_ONLY) if is_same else None
        return None

    def _claim(self, change: Change, group: str, match: rulebook.Match) -> _Claim | None:
        address, counts = change.address, _can_be_evidence(change)
        covering = next((rule for rule in match.rules if rule.change_class is Class.MANUAL), None)
        if covering is not _SERVICING and self._is_serviced(change, covering):
            return _Claim(_SERVICING, counts)
        # What a program logs or caches while it runs is still noise.
        is_noise = bool(match.rules) and not covering
        product = covering if covering and covering.programs else self.held_groups.get(group)
        if product and product not in match.exempt_from and not is_noise:
            return _Claim(product, product is _DRIVERS or _installs_code(change))
        if self.drivers:
            service = inventory.service_of(address.area, address.path)
            if any(
                fold(name) in self.drivers for name in (service, address.element or address.path)
            ):
                return _Claim(_DRIVERS, True)
        return _Claim(covering, counts and covering in match.evidence_for) if covering else None

    def _ruling(
        self,
        row: tuple[Change, str, rulebook.Match],
        claim: _Claim | None,
        raised: set[Rule],
        packages_changed: bool,
    ) -> Ruling:
        change, group, match = row
        if claim and claim.rule in raised:
            return Ruling(Class.MANUAL, claim.rule.name)
        if claim and claim.rule.otherwise is Class.NOISE:
            return Ruling(Class.NOISE, f"{claim.rule.name}: upkeep, nothing installed")
        if match.rules and match.rules[-1].change_class is Class.NOISE:
            return Ruling(Class.NOISE, match.rules[-1].name)
        if self.is_sealed and self._is_seal_effect(change):
            return Ruling(Class.NOISE, SEAL_EFFECT)
        if packages_changed and change.op is not Op.UNREADABLE and self._is_windows(change, group):
            return Ruling(Class.NOISE, UNATTRIBUTED)
        return Ruling(Class.CARRY, "")

    def _is_serviced(self, change: Change, covering: Rule | None) -> bool:
        """Whether it is a file that is hard-linked into WinSxS."""
        state = change.after or change.before
        if not (isinstance(state, FileState) and has_contents(state) and state.links > 1):
            return False
        # The driver store links its files into System32 in the same way.
        is_windows = covering is not _DRIVERS and paths.is_within(change.address.path, r"\Windows")
        return is_windows or state.sha256 in self.serviced

    def _is_windows(self, change: Change, group: str) -> bool:
        """Whether an update may have made the change."""
        address = change.address
        if service := inventory.service_of(address.area, address.path):
            key = rf"{paths.SERVICES}\{service}"
            files = inventory.service_files(self.after, service)
            entry = self.after.entry(files[0]) if files else None
            is_inbox = self.before.has_key("SYSTEM", key) or bool(entry and entry.links > 1)
            return is_inbox and fold(group) in (fold(f"Service {service}"), fold(WINDOWS))
        return group == WINDOWS or fold(group).startswith("TASK MICROSOFT\\WINDOWS\\")

    def _is_seal_effect(self, change: Change) -> bool:
        address = change.address
        if paths.identity(address) == _BROKER_START:
            return self.after.number(address.area, address.path, "Start") == _DISABLED
        return (
            change.op is Op.REMOVED
            and address.area == "SOFTWARE"
            and paths.is_within(address.path, _CITRIX_POLICIES)
            and not self.after.subkey_names("SOFTWARE", _CITRIX_POLICIES)
        )

    def _drivers(self) -> dict[str, str]:
        """The group of each driver that came, went or moved, by its folded name and file."""
        drivers: dict[str, str] = {}
        for change, group, match in self.rows:
            address = change.address
            if fold(address.name or "") in ("TYPE", "IMAGEPATH") and not match.rules:
                service = inventory.service_of(address.area, address.path)
                if service == paths.leaf(address.path) and any(
                    inventory.is_driver(side, service) for side in (self.before, self.after)
                ):
                    files = (
                        inventory.service_files(side, service) for side in (self.before, self.after)
                    )
                    drivers |= dict.fromkeys([fold(service), *chain(*files)], group)
        return drivers

    def _held_groups(self) -> dict[str, Rule]:
        """The programs that are held back whole if they were installed."""
        sides = self.before, self.after
        programs = {program.name for side in sides for program in inventory.programs(side)}
        held = {
            group: _DRIVERS
            for service, group in self.drivers.items()
            if group in programs or fold(group) == f"SERVICE {service}"
        }
        for rule in RULES.values():
            for pattern in rule.programs:
                held |= {name: rule for name in programs if pattern.fullmatch(fold(name))}
        return held


def _can_be_evidence(change: Change) -> bool:
    return change.kind in (Kind.KEY, Kind.FILE) and change.op is not Op.UNREADABLE


def _installs_code(change: Change) -> bool:
    address = change.address
    if address.area == VOLUME:
        return _can_be_evidence(change) and paths.suffix(address.path) in _BINARIES
    return fold(address.name or "") in ("DISPLAYVERSION", "IMAGEPATH")


def _domain_policy(image: Reader) -> set[paths.Identity]:
    """The values that domain policy set, and their keys. A plan makes any key that it needs."""
    local = _policy_addresses(image, rf"{paths.GROUP_POLICY}\Machine\Registry.pol")
    values = _policy_addresses(image, r"\ProgramData\ntuser.pol") - local
    return values | {
        (area, key, None) for area, path, _ in values for key in (path, *paths.ancestors(path))
    }


def _policy_addresses(image: Reader, path: str) -> set[paths.Identity]:
    found: set[paths.Identity] = set()
    with suppress(ValueError):
        for record in policy.parse(image.file_bytes(path) or b""):
            area, _, key = fold(record.key).partition("\\")
            found.add((area, paths.ROOT + key, fold(record.setting)))
    return found
