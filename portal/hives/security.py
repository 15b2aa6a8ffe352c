"""Check the security cells of a scanned hive. Keys share them, so there are few."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from portal.hives import layout as at
from portal.hives.descriptors import InvalidDescriptor, check_descriptor
from portal.hives.faults import cause
from portal.hives.findings import Findings
from portal.hives.index import STRAY, SUBKEYS_MISSING
from portal.hives.records import Records, Unreadable, u32
from portal.hives.workspace import CLAIMED, IN_USE

_LACKS = {
    "no_owner": "The key has no owner.",
    "no_dacl": "The key has no DACL.",
    "empty_dacl": "The key's DACL is empty.",
}


class _SecurityCell(NamedTuple):
    next: int
    previous: int
    users: int
    descriptor: bytes


def check_security(
    records: Records, cells: NDArray[np.uint8], keys: NDArray[Any], findings: Findings
) -> tuple[list[bytes | None], NDArray[Any]]:
    """The descriptors in use (None where unreadable), and each key's position among them."""
    pointers = keys["security"].view(np.uint32)
    used = np.unique(pointers)
    positions = np.searchsorted(used, pointers)
    users = np.bincount(positions).tolist()
    problems: dict[int, list[tuple[str, str]]] = {}
    descriptors: list[bytes | None] = []
    readable: dict[int, int] = {}
    for position, cell in enumerate(used.tolist()):
        descriptor, problem = _descriptor(records, cells, cell)
        descriptors.append(descriptor)
        if problem:
            problems[position] = problem
        if descriptor is not None:
            readable[cell] = position
    for row in np.flatnonzero(np.isin(positions, list(problems))).tolist():
        for kind, message in problems[positions[row]]:
            findings.add(kind, message, row)

    first_rows = np.empty(len(used), np.int64)
    first_rows[positions[::-1]] = np.arange(len(keys))[::-1]
    # Keys that are lost, or have lost their pointer, still count as users of some cell.
    all_seen = None not in descriptors and not (keys["damage"] & (SUBKEYS_MISSING | STRAY)).any()
    for cell, position in readable.items():
        counted = u32(records.bytes_at(cell, at.SECURITY_DESCRIPTOR), at.SECURITY_USERS)
        if counted < users[position] or (counted > users[position] and all_seen):
            message = f"The key's security cell counts {counted} users, but has {users[position]}."
            findings.add("wrong_security_count", message, int(first_rows[position]))

    if readable:
        _check_ring(records, cells, {c: int(first_rows[p]) for c, p in readable.items()}, findings)
    if repeats := len(readable) - len({descriptors[position] for position in readable.values()}):
        findings.add("duplicate_descriptor", f"Security cells that repeat another: {repeats:,}.")
    return descriptors, positions


def _descriptor(
    records: Records, cells: NDArray[np.uint8], cell: int
) -> tuple[bytes | None, list[tuple[str, str]]]:
    """A descriptor if it is valid, and the findings for each key that uses it."""
    if not (security := _read(records, cells, cell)):
        return None, [("bad_security", f"The permissions are unreadable: {cause(cell, cells)}.")]
    try:
        lacks = check_descriptor(security.descriptor)
    except InvalidDescriptor as problem:
        return None, [("bad_security", f"The security descriptor is invalid: {problem}.")]
    return security.descriptor, [(kind, _LACKS[kind]) for kind in lacks]


def _read(records: Records, cells: NDArray[np.uint8], cell: int) -> _SecurityCell | None:
    try:
        descriptor = records.descriptor(cell)
    except Unreadable:
        return None
    if not cells[cell // at.CELL_UNIT] & IN_USE:
        return None
    head = records.bytes_at(cell, at.SECURITY_DESCRIPTOR)
    links = (at.SECURITY_NEXT, at.SECURITY_PREVIOUS, at.SECURITY_USERS)
    return _SecurityCell._make((*(u32(head, field) for field in links), descriptor))


def _check_ring(
    records: Records, cells: NDArray[np.uint8], first_rows: dict[int, int], findings: Findings
) -> None:
    """Every security cell is in one ring, linked both ways."""
    ring: set[int] = set()
    cell = min(first_rows, key=first_rows.__getitem__)
    current = _read(records, cells, cell)
    while current and cell not in ring:
        ring.add(cell)
        cells[cell // at.CELL_UNIT] |= CLAIMED
        following = _read(records, cells, current.next)
        if not following or following.previous != cell:
            message = f"The ring of security cells is broken after cell {cell:#x}."
            findings.add("broken_security_ring", message, first_rows.get(cell, 0))
            return
        cell, current = current.next, following
    for cell in first_rows.keys() - ring:
        message = "The key's security cell is not in the ring of the others."
        findings.add("broken_security_ring", message, first_rows[cell])
