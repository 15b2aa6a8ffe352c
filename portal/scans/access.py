"""Keys that shut out SYSTEM, which an earlier version let in."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from portal.changes import paths
from portal.changes.model import Address
from portal.formats import security
from portal.hives import HiveIndex, Unreadable
from portal.scans.finding import Finding
from portal.scans.subject import RESTORE, Subject

# SYSTEM, and the groups in its token: Administrators, Everyone and Authenticated Users.
_TOKEN = frozenset({"S-1-5-18", "S-1-5-32-544", "S-1-1-0", "S-1-5-11"})
_READ = 0x1 | 0x8  # query values, and list subkeys
_GENERIC_READ_OR_ALL = 0x80000000 | 0x10000000
_ALLOW, _DENY, _INHERIT_ONLY = 0, 1, 0x8


def locked_keys(image: Subject, area: str, index: HiveIndex) -> Iterator[Finding]:
    """The top key of each branch. Some keys are shut by design, so only a change counts."""
    tree = index.tree
    shut = {at for at, it in enumerate(tree.descriptors) if it and not admits_system(it)}
    if not (shut and image.earlier):
        return
    rows = [row for row, descriptor in enumerate(tree.descriptor) if descriptor in shut]
    pending = [(0, paths.ROOT)]
    while pending:
        row, path = pending.pop()
        if tree.descriptor[row] in shut:
            descriptor = tree.descriptors[tree.descriptor[row]] or b""
            message = (
                f"SYSTEM can no longer read the key: {security.describe(descriptor)}. "
                f"Services and updates that need it fail with access denied. {RESTORE}"
            )
            where = paths.full(Address(area, path))
            found = Finding("locked_out", "error", where, message, sha256(descriptor).hexdigest())
            if any(image.precedents(found)) or _was_open(image, area, path):
                yield found
                continue
        child = row + 1
        while child < tree.end[row]:
            if bisect_left(rows, child) < bisect_left(rows, tree.end[child]):
                name = index.hive.records.key(tree.cell[child]).name
                pending.append((child, paths.join(path, name)))
            child = tree.end[child]


def admits_system(descriptor: bytes) -> bool:
    parsed = security.parse(descriptor)
    if parsed is None or parsed.dacl is None:
        return True
    wanted = _READ
    for ace in parsed.dacl:
        if ace.sid in _TOKEN and not ace.flags & _INHERIT_ONLY:
            rights = _READ if ace.mask & _GENERIC_READ_OR_ALL else ace.mask
            if ace.type == _DENY and rights & wanted:
                return False
            if ace.type == _ALLOW:
                wanted &= ~rights
    return not wanted


def _was_open(image: Subject, area: str, path: str) -> bool:
    for past in image.earlier:
        with suppress(Unreadable):
            if (key := past.reader.key(area, path)) and admits_system(key.security):
                return True
    return False
