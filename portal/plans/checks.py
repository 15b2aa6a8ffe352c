"""Looks over a finished draft for damage, unfinished work and missing pieces."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from portal import hives
from portal.changes import inventory, paths
from portal.changes.keeping import is_text_path
from portal.changes.model import VOLUME, Address, FileState, State, ValueState
from portal.changes.patterns import Patterns
from portal.changes.reader import Reader
from portal.changes.states import has_contents
from portal.formats import policy, registry, security, text
from portal.hives import fold
from portal.plans.dependencies import MISSING_FILE, exists
from portal.plans.draft import Draft
from portal.plans.ledger import Ledger, shown, shown_path
from portal.plans.library import Library
from portal.plans.model import Operation, Pick

_REPAIR_SOURCE = "Repair the source, or leave this change out."
_SHORT_NAME = re.compile(r"\\[^\\ ]{1,6}~\d")
_REFERENCES = Patterns(
    [
        (r"SYSTEM\*\Control\Class\*:{Upper,Lower}Filters", "filter"),
        (r"SYSTEM\*\Services\*:DependOnService", "service"),
        (r"<WindowsNT>\Svchost:*", "service"),
        (r"SYSTEM\*\Services\*{,\Parameters}:{ImagePath,ServiceDll}", "file"),
        (
            r"<CurrentVersion>\Installer\UserData\*\Products\*\InstallProperties:LocalPackage",
            "file",
        ),
    ]
)


def check_source(before: Reader, source: Reader, picks: Sequence[Pick], ledger: Ledger) -> None:
    """The picks are those that the plan writes."""
    for path in inventory.pending_servicing(source):
        reason = "The source has servicing pending. Boot it until that is done, and pick again."
        ledger.block("reboot", path, reason)
    addresses = [pick.change.address_on_disk for pick in picks]
    _check_renames(source, "source", addresses, ledger)
    for area in sorted({address.area for address in addresses} & source.image.hives.keys()):
        picked = {fold(address.path) for address in addresses if address.area == area}
        errors = _errors(source, area, picked)
        # Damage that was there before is no part of a change that could be read.
        old = Counter((it.kind, it.path) for it in _errors(before, area, picked)) if errors else {}
        now = Counter((it.kind, it.path) for it in errors)
        for finding in errors:
            if now[finding.kind, finding.path] != old.get((finding.kind, finding.path)):
                reason = f"It is damaged in the source. {finding.message} {_REPAIR_SOURCE}"
                ledger.block("corruption", paths.full(Address(area, finding.path)), reason)


def _errors(image: Reader, area: str, keys: set[str]) -> list[hives.Finding]:
    try:
        findings = hives.scan(image.hive_bytes(area)).findings
    except hives.NotAHive:
        return []  # nothing picked came from it
    return [it for it in findings if it.severity == "error" and fold(it.path) in keys]


def check_target(target: Reader, operations: Sequence[Operation], ledger: Ledger) -> None:
    addresses = [operation.address for operation in operations]
    _check_renames(target, "target", addresses, ledger)
    for path in inventory.pending_servicing(target):
        ledger.warn("The target has servicing pending, which its next boot will finish", path)
    for area in sorted({address.area for address in addresses} - {VOLUME}):
        index = hives.scan(target.hive_bytes(area))
        harmful = [
            finding
            for finding in index.findings
            if finding.loses_data and not paths.is_set_aside(finding.path)
        ]
        for finding in harmful:
            reason = (
                f"The target is damaged here, and writing loads the hive. {finding.message} "
                f"{finding.at_load} Repair the target first."
            )
            ledger.block("corruption", paths.full(Address(area, finding.path)), reason)
        if index.status == "dirty":
            ledger.warn("Sound, but not flushed and without usable logs in the target", area)
        elif index.status == "damaged" and not harmful:
            for unreadable in hives.diff(index, index):
                if paths.is_set_aside(unreadable.path):
                    continue
                reason = "Damage hides part of it, so no write could be verified. Repair it first."
                ledger.block("corruption", paths.full(Address(area, unreadable.path)), reason)


def check_writes(
    draft: Draft, operations: Sequence[Operation], library: Library, ledger: Ledger
) -> None:
    for operation in operations:
        address, after = operation.address, operation.after
        if isinstance(after, ValueState):
            if after.type in registry.STRING_TYPES:
                _check_references(draft, address, operation.before, after, ledger)
        elif after and (damage := _damage(address, after, library)):
            ledger.block("corruption", shown_path(address), f"{damage}. {_REPAIR_SOURCE}")


def _check_renames(image: Reader, side: str, addresses: Iterable[Address], ledger: Ledger) -> None:
    pending = inventory.pending_renames(image)
    if not pending:
        return
    files = {fold(address.path): address.path for address in addresses if address.area == VOLUME}
    for path in sorted(pending):
        if path in files:
            reason = (
                f"The {side} will move, replace or delete it at its next boot. "
                "Boot it once, then plan again."
            )
            ledger.block("reboot", files[path], reason)
        elif side == "source":
            ledger.warn(
                "The source has renames pending, of files that are not picked", path.lower()
            )


def _damage(address: Address, state: State, library: Library) -> str:
    assert not isinstance(state, ValueState)
    if state.security and not security.parse(state.security):
        return "Its permissions are not a valid security descriptor"
    if not (isinstance(state, FileState) and has_contents(state) and is_text_path(address.path)):
        return ""
    data = library.read(state) or b""
    if paths.suffix(address.path) != "pol":
        return "Its text has turned to NUL bytes" if text.is_zeroed(data) else ""
    try:
        if fold(paths.leaf(address.path)) == "REGISTRY.POL":
            policy.parse(data)
    except ValueError as problem:
        return f"It is not a valid policy file: {problem}"
    return ""


def _check_references(
    draft: Draft, address: Address, before: State | None, after: ValueState, ledger: Ledger
) -> None:
    strings = registry.strings(after.data)
    if b"~" in after.data and any(map(_SHORT_NAME.search, strings)):
        message = "Short names such as PROGRA~1 can mean another folder in the target. Check"
        ledger.warn(message, shown(address))
    if address.area not in ("SYSTEM", "SOFTWARE") or not (roles := _REFERENCES.labels(address)):
        return
    if "file" in roles:
        files = paths.files_named_in(registry.string(after.data))[:1]
        if any(not exists(draft, Address(VOLUME, file)) for file in files):
            ledger.warn(MISSING_FILE, shown(address))
        return
    old = registry.strings(before.data) if isinstance(before, ValueState) else []
    for name in strings:
        if name and name not in old:
            if exists(draft, Address("SYSTEM", rf"{paths.SERVICES}\{name}")):
                continue
            if "filter" in roles:
                reason = (
                    f"It names the driver {name}, which the target lacks, so devices of this class "
                    "would not start. Install the driver first, or leave this change out."
                )
                ledger.block("conflicts", shown(address), reason)
            else:
                message = "Depends on a service that the target lacks and no pick brings"
                ledger.warn(message, f"{shown_path(address)} on {name}")
