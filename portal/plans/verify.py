"""Proves that a version is its parent plus a plan, and nothing else.

What is ignored is fixed here. The noise rules play no part: a rule cannot hide a wrong write.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from portal.changes import elements, masking, paths
from portal.changes.compare import list_bytes, whole_changes
from portal.changes.image import HIVE_FILES, Image
from portal.changes.model import (
    VOLUME,
    Address,
    Change,
    FileState,
    KeyState,
    Kind,
    Op,
    PermissionState,
    State,
)
from portal.changes.reader import Reader
from portal.changes.states import ARCHIVE, NORMAL, same_file, shape
from portal.formats import security
from portal.hives import Unreadable, fold
from portal.plans.model import Operation

_CONTROL_SET = re.compile(r"^\\ControlSet\d+", re.IGNORECASE)
_HIVES_AND_LOGS = paths.HIVE_PATHS | paths.HIVE_LOGS
_NTFS_BOOKKEEPING = r"\System Volume Information", r"\$RECYCLE.BIN", r"\$Extend"


@dataclass(frozen=True, slots=True)
class Mismatch:
    path: str
    name: str | None
    reason: str


def verify(
    before: Image, after: Image, operations: Sequence[Operation], loaded: Iterable[str] = ()
) -> list[Mismatch]:
    """Empty when every operation happened and nothing else did. `loaded` names healed hives."""
    planned = {(operation.kind, paths.identity(operation.address)) for operation in operations}
    made = {
        (Kind.PERMISSION, paths.identity(operation.address))
        for operation in operations
        if operation.before is None
    }
    areas = {operation.address.area for operation in operations} - {VOLUME}
    written_hives = tuple(fold(HIVE_FILES[area]) for area in areas.union(loaded))
    mismatches = _unmet(Reader(after), operations)
    for change in whole_changes(before, after):
        address = change.address_on_disk
        place = change.kind, paths.identity(address)
        if _is_bookkeeping(change, written_hives):
            continue
        if change.op is Op.UNREADABLE:
            if address.area != VOLUME and paths.is_set_aside(address.path):
                continue
            mismatches.append(_mismatch(address, "It cannot be read, so it cannot be checked."))
        elif place not in planned and place not in made:
            what = "Its permissions were" if change.kind is Kind.PERMISSION else "It was"
            mismatches.append(_mismatch(address, f"{what} {change.op}, which was not planned."))
    return mismatches


def lost(image: Image, operations: Sequence[Operation]) -> list[Mismatch]:
    """The operations whose result no longer stands. A list may have gained other entries since."""
    reader = Reader(image)
    return _unmet(reader, (it for it in operations if not _entries_stand(reader, it)))


def _unmet(image: Reader, operations: Iterable[Operation]) -> list[Mismatch]:
    results: dict[paths.Identity, tuple[Address, State | None]] = {}
    for operation in operations:
        if operation.kind is Kind.FILE and fold(operation.address.path) in _HIVES_AND_LOGS:
            continue  # a hive that a repair replaces is checked by its keys
        place, state = paths.identity(operation.address), operation.after
        earlier = results[place][1] if place in results else None
        if isinstance(state, PermissionState) and isinstance(earlier, KeyState | FileState):
            state = replace(earlier, security=state.security)
        results[place] = operation.address, state
    reasons = ((address, _differs(image, address, state)) for address, state in results.values())
    return [_mismatch(address, reason) for address, reason in reasons if reason]


def _entries_stand(image: Reader, operation: Operation) -> bool:
    """Whether it wrote a list, whose written entries are still as it left them."""
    address = operation.address
    path = _CONTROL_SET.sub(lambda _: paths.CONTROL_SET, address.path)
    form = elements.form_of(replace(address, path=path))
    if form is None or operation.kind is Kind.PERMISSION or operation.after is None:
        return False
    try:
        states = operation.before, operation.after, image.state(address)
    except Unreadable:
        return False
    kept = image.image.contents.find(it.sha256 for it in states if isinstance(it, FileState))
    before, planned, found = (list_bytes(state, kept) for state in states)
    if before is None or planned is None or found is None:
        return False
    written, since = (
        {elements.key_of(label) for _, label in elements.differences(form, *sides)}
        for sides in ((before, planned), (planned, found))
    )
    return bool(written and since) and written.isdisjoint(since)


def _differs(image: Reader, address: Address, planned: State | None) -> str:
    try:
        found = image.state(address)
    except Unreadable:
        return "It cannot be read, so it cannot be checked."
    if planned is None or found is None:
        if planned is found:
            return ""
        return "It is missing." if planned else "It should be gone, and is still there."
    if isinstance(planned, FileState) and isinstance(found, FileState):
        if planned.sha256 and not found.sha256:
            return "It was not hashed, so it cannot be checked."
        if not same_file(planned, found):
            return "Its contents or attributes are not the planned ones."
    elif isinstance(planned, KeyState) and shape(planned) != shape(found):
        return "Its link flag or class is not the planned one."
    if isinstance(planned, KeyState | FileState | PermissionState):
        assert isinstance(found, KeyState | FileState)
        is_same = security.same(planned.security, found.security)
        return "" if is_same else "Its permissions are not the planned ones."
    return "" if planned == found else "Its type or data is not the planned one."


def _is_bookkeeping(change: Change, written_hives: tuple[str, ...]) -> bool:
    before, after, path = change.before, change.after, change.address.path
    if change.address.area == VOLUME and _is_housekeeping(path, written_hives):
        return True
    if isinstance(before, PermissionState) and isinstance(after, PermissionState):
        return security.same(before.security, after.security)
    if change.op is Op.CHANGED and isinstance(before, FileState) and isinstance(after, FileState):
        untimed = replace(after, modified=before.modified)
        return before.links == after.links and same_file(before, untimed, ~(ARCHIVE | NORMAL))
    return False


def _is_housekeeping(path: str, written_hives: tuple[str, ...]) -> bool:
    """NTFS's own folders, and the transaction files that Windows puts beside a loaded hive."""
    if any(paths.is_within(path, folder) for folder in _NTFS_BOOKKEEPING):
        return True
    return paths.suffix(path) in ("blf", "regtrans-ms") and any(
        fold(path).startswith(hive) and "\\" not in path[len(hive) :] for hive in written_hives
    )


def _mismatch(address: Address, reason: str) -> Mismatch:
    return Mismatch(masking.printable(paths.full(address)), masking.show_name(address), reason)
