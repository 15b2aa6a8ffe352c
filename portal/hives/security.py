"""Check the security cells of a scanned hive. Keys share them, so there are few."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from portal.hives.descriptors import InvalidDescriptor, check_descriptor
from portal.hives.faults import cause
from portal.hives.findings import Findings
from portal.hives.index import STRAY, SUBKEYS_MISSING
from portal.hives.layout import CELL_UNIT
from portal.hives.records import Records, SecurityRecord, Unreadable
from portal.hives.workspace import IN_USE

_LACKS = {
    "no_owner": "The key has no owner.",
    "no_dacl": "The key has no DACL.",
    "empty_dacl": "The key's DACL is empty.",
}


class Security:
    def __init__(
        self, records: Records, cells: NDArray[np.uint8], keys: NDArray[Any], findings: Findings
    ) -> None:
        self._records, self._cells, self._keys, self._findings = records, cells, keys, findings
        pointers = keys["security"].view(np.uint32)
        used, users = np.unique(pointers, return_counts=True)
        self.positions = np.searchsorted(used, pointers)  # each key's, among the cells in use
        self._users: dict[int, int] = dict(zip(used.tolist(), users.tolist(), strict=True))
        self._used = {cell: self._read(cell) for cell in self._users}
        # What is wrong with a cell's bookkeeping is reported once, at the first key that uses it.
        first_rows = np.full(len(used), len(keys))
        np.minimum.at(first_rows, self.positions, np.arange(len(keys)))
        self._first_rows: dict[int, int] = dict(zip(self._users, first_rows.tolist(), strict=True))

    def check(self) -> list[bytes | None]:
        """Report all that is wrong, and return the descriptors in use: None where unreadable."""
        verdicts = [self._judge(cell) for cell in self._used]
        has_problems = np.array([bool(problems) for _, problems in verdicts], bool)
        for row in np.flatnonzero(has_problems[self.positions]).tolist():
            for kind, message in verdicts[self.positions[row]][1]:
                self._findings.add(kind, message, row)

        descriptors = [descriptor for descriptor, _ in verdicts]
        valid = [descriptor for descriptor in descriptors if descriptor]
        if repeats := len(valid) - len(set(valid)):
            message = f"Security cells that repeat another: {repeats:,}."
            self._findings.add("duplicate_descriptor", message)
        readable = {cell: record for cell, record in self._used.items() if record}
        if readable:
            self._check_counts(readable)
            self._check_ring(readable)
        return descriptors

    def _read(self, cell: int) -> SecurityRecord | None:
        if cell // CELL_UNIT < len(self._cells) and self._cells.item(cell // CELL_UNIT) & IN_USE:
            with suppress(Unreadable):
                return self._records.security(cell)
        return None

    def _judge(self, cell: int) -> tuple[bytes | None, list[tuple[str, str]]]:
        """A cell's descriptor if it is valid, and the findings for each key that uses it."""
        record = self._used[cell]
        if not record:
            message = f"The permissions are unreadable: {cause(cell, self._cells)}."
            return None, [("bad_security", message)]
        try:
            lacks = check_descriptor(record.descriptor)
        except InvalidDescriptor as problem:
            return None, [("bad_security", f"The security descriptor is invalid: {problem}.")]
        return record.descriptor, [(kind, _LACKS[kind]) for kind in lacks]

    def _check_counts(self, readable: dict[int, SecurityRecord]) -> None:
        # Keys that are lost, or have lost their pointer, still count as users of some cell.
        keys_are_lost = (self._keys["damage"] & (SUBKEYS_MISSING | STRAY)).any()
        all_are_seen = len(readable) == len(self._used) and not keys_are_lost
        for cell, record in readable.items():
            users = self._users[cell]
            if record.users < users or (record.users > users and all_are_seen):
                message = f"The key's security cell counts {record.users} users, but has {users}."
                self._findings.add("wrong_security_count", message, self._first_rows[cell])

    def _check_ring(self, readable: dict[int, SecurityRecord]) -> None:
        """All security cells form one ring, linked both ways."""
        ring: set[int] = set()
        cell = min(readable, key=self._first_rows.__getitem__)
        record = readable[cell]
        while cell not in ring:
            ring.add(cell)
            following = readable.get(record.next) or self._read(record.next)
            if not following or following.previous != cell:
                message = f"The ring of security cells is broken after cell {cell:#x}."
                self._findings.add("broken_security_ring", message, self._first_rows.get(cell, 0))
                return
            cell, record = record.next, following
        for cell in readable.keys() - ring:
            message = "The key's security cell is not in the ring of the others."
            self._findings.add("broken_security_ring", message, self._first_rows[cell])
