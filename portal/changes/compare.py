"""Every difference between two snapshots."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from portal import hives
from portal.changes import elements, paths
from portal.changes.image import HIVE_FILES, Image, Stored
from portal.changes.model import (
    VOLUME,
    Address,
    Change,
    FileState,
    Kind,
    Op,
    PermissionState,
    State,
    ValueState,
)
from portal.changes.reader import Reader
from portal.changes.states import file_state, has_contents, key_state, same_file
from portal.formats import filelist
from portal.hives import fold


def compare(before: Image, after: Image) -> list[Change]:
    """Unfiltered, parents first. The change of an element holds the whole list on both sides."""
    changes = whole_changes(before, after)
    forms = [elements.form_of(change.address) for change in changes]
    kept = after.contents.find(
        sha256
        for change, form in zip(changes, forms, strict=True)
        if form
        for sha256 in hashes(change)
    )
    return [
        part
        for change, form in zip(changes, forms, strict=True)
        for part in ((form and _split(change, form, kept)) or (change,))
    ]


def whole_changes(before: Image, after: Image) -> list[Change]:
    """As `compare`, with no value or file split into elements."""
    changes: list[Change] = []
    for area in HIVE_FILES:
        old, new = before.hives.get(area), after.hives.get(area)
        if (old.id if old else None) != (new.id if new else None):
            changes += _hive_changes(area, Reader(before), Reader(after))
    if before.files.id != after.files.id:
        found = _file_changes(before.files.read(), after.files.read())
        changes += sorted(found, key=lambda change: paths.order(change.address))
    return changes


def hashes(change: Change) -> list[str]:
    """Of the file contents on either side."""
    sides = change.before, change.after
    return [side.sha256 for side in sides if isinstance(side, FileState) and side.sha256]


def list_bytes(state: State | None, kept: Mapping[str, Stored]) -> bytes | None:
    """What a form parses: empty for an absent list, None if the contents were not kept."""
    if isinstance(state, ValueState):
        return state.data
    if isinstance(state, FileState) and has_contents(state) and state.sha256 in kept:
        return kept[state.sha256].read()
    return None if state else b""


def _split(change: Change, form: elements.Form, kept: Mapping[str, Stored]) -> list[Change]:
    before, after = change.before, change.after
    if isinstance(before, ValueState) and isinstance(after, ValueState):
        is_list = before.type == after.type and after.type in form.types
    elif isinstance(before, FileState) and isinstance(after, FileState):
        is_list = same_file(replace(before, sha256=after.sha256), after)
    else:
        is_list = change.kind is Kind.FILE
    if not is_list or change.op is Op.UNREADABLE:
        return []
    old, new = list_bytes(before, kept), list_bytes(after, kept)
    if old is None or new is None:
        return []
    return [
        replace(change, op=op, address=replace(change.address, element=label))
        for op, label in elements.differences(form, old, new)
    ]


def _hive_changes(area: str, before: Reader, after: Reader) -> Iterator[Change]:
    try:
        old, new = hives.scan(before.hive_bytes(area)), hives.scan(after.hive_bytes(area))
    except hives.NotAHive:
        yield _unreadable_key(Address(area, paths.ROOT))
        return
    active = []
    if area == "SYSTEM":
        if before.control_set and after.control_set:
            active = [paths.ROOT + before.control_set, paths.ROOT + after.control_set]
        else:
            yield _unreadable_key(Address(area, paths.CONTROL_SET))
    same_set = len(set(active)) == 1
    for difference in hives.diff(old, new):
        path = difference.path
        if not any(paths.is_within(path, top) for top in active):
            yield _registry_change(difference, area, path)
        elif same_set:
            path = paths.CONTROL_SET + path[len(active[0]) :]
            yield _registry_change(difference, area, path, after.control_set)
    if active and not same_set:
        for difference in hives.diff(old, new, *active):
            path = (paths.CONTROL_SET + difference.path).rstrip("\\")
            side = before if difference.op == "removed" else after
            yield _registry_change(difference, area, path, side.control_set)


def _unreadable_key(address: Address) -> Change:
    return Change(Kind.KEY, Op.UNREADABLE, address, None, None)


def _registry_change(
    difference: hives.Difference, area: str, path: str, control_set: str = ""
) -> Change:
    kind, op = Kind(difference.kind), Op(difference.op)
    address = Address(area, path, difference.name)
    if op is not Op.UNREADABLE:
        try:
            before, after = _state(kind, difference.before), _state(kind, difference.after)
            return Change(kind, op, address, before, after, control_set)
        except hives.Unreadable:
            pass
    return Change(kind, Op.UNREADABLE, address, None, None, control_set)


def _state(kind: Kind, side: hives.Key | hives.Value | None) -> State | None:
    if side is None:
        return None
    if isinstance(side, hives.Value):
        return ValueState(side.type, side.data)
    return PermissionState(side.security) if kind is Kind.PERMISSION else key_state(side)


def _file_changes(before: bytes, after: bytes) -> Iterator[Change]:
    old_descriptors, old_lines = filelist.split(before)
    new_descriptors, new_lines = filelist.split(after)
    same: set[bytes] = set()
    if all(new_descriptors.get(id_, data) == data for id_, data in old_descriptors.items()):
        same = set(old_lines).intersection(new_lines)
    old, new = _entries(old_lines, same), _entries(new_lines, same)
    unreadable = {path for side in (old, new) for path, entry in side.items() if entry.error}
    # A folder that failed on both sides may still have been listed further on one of them.
    unlisted = unreadable | {fold(entry.path) for entry in filelist.unreadable(same)}
    for path, entry in (old | new).items():
        address = Address(VOLUME, entry.path)
        was = file_state(old[path], old_descriptors) if path in old else None
        now = file_state(new[path], new_descriptors) if path in new else None
        if path in paths.HIVE_LOGS:
            continue
        if path in unreadable:
            if was != now or old[path].error != new[path].error:
                yield Change(Kind.FILE, Op.UNREADABLE, address, was, now)
        elif was and now:
            if path not in paths.HIVE_PATHS and replace(was, security=now.security) != now:
                yield Change(Kind.FILE, Op.CHANGED, address, was, now)
            if was.security != now.security:
                sides = PermissionState(was.security), PermissionState(now.security)
                yield Change(Kind.PERMISSION, Op.CHANGED, address, *sides)
        elif unlisted and not unlisted.isdisjoint(paths.ancestors(path)):
            if unreadable.isdisjoint(paths.ancestors(path)):
                yield Change(Kind.FILE, Op.UNREADABLE, address, was, now)
        elif path not in paths.HIVE_PATHS:
            yield Change(Kind.FILE, Op.ADDED if now else Op.REMOVED, address, was, now)


def _entries(lines: Iterable[bytes], skip: set[bytes]) -> dict[str, filelist.Entry]:
    entries = (filelist.parse(line) for line in lines if line not in skip)
    return {fold(entry.path): entry for entry in entries}
