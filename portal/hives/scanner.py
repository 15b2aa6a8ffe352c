"""Run the kernel over a hive, and turn what it recorded into findings and an index."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from portal.hives import layout as at
from portal.hives.faults import describe
from portal.hives.findings import Findings
from portal.hives.header import PRIMARY, is_bins_size
from portal.hives.index import VALUES_REPEATED, HiveIndex, Tree
from portal.hives.kernel import traverse
from portal.hives.names import fold
from portal.hives.reader import Hive
from portal.hives.records import Records
from portal.hives.security import Security
from portal.hives.workspace import CLAIMED, CONTESTED, IN_USE, Fault, Workspace, make_workspace

KNOWN_MINORS = range(3, 7)


class Scanner:
    def __init__(self, hive: Hive, data: bytes) -> None:
        self.hive, self.records = hive, hive.records
        w = self._traverse(data)
        self.cells, self.faults, self.fault_counts = w.cells, w.faults, w.fault_counts
        self.keys = w.keys[: w.used[0]["keys"]]
        self.values = w.values[: w.used[0]["values"]]
        self.content = w.content[: w.used[0]["content"]]
        self.paths = _Paths(self.records, self.keys)
        self.findings = Findings(self.paths.path)

    def index(self) -> HiveIndex:
        self._check_header()
        self._describe_faults()
        self._check_value_names()
        security = Security(self.records, self.cells, self.keys, self.findings)
        descriptors = security.check()
        if unreferenced := np.count_nonzero(self.cells == IN_USE):
            message = f"Cells in use that no key leads to: {unreferenced:,}."
            self.findings.add("unreferenced_cells", message)
        tree = Tree(
            cell=_column(self.keys["cell"]),
            end=_column(self.keys["end"]),
            damage=_column(self.keys["damage"]),
            descriptor=_column(security.positions),
            content_start=_column(np.append(self.keys["content_start"], len(self.content))),
            first_value=_column(np.append(self.keys["first_value"], len(self.values))),
            value_cell=_column(self.values["cell"]),
            value_is_whole=_column(self.values["is_whole"]),
            descriptors=descriptors,
            content=self.content.data,
        )
        return HiveIndex(self.hive, tree, self.findings.by_path())

    def _traverse(self, data: bytes) -> Workspace:
        header = self.records.header
        w = make_workspace(data, self.records.size)
        traverse(w, header.root, header.minor)
        if (w.cells == IN_USE | CLAIMED | CONTESTED).any():
            # The first of a cell's two owners was believed. Go again, now knowing better.
            contested = w.cells & np.uint8(CONTESTED)
            w = make_workspace(data, self.records.size)._replace(cells=contested)
            traverse(w, header.root, header.minor)
        return w

    def _check_header(self) -> None:
        header, add = self.records.header, self.findings.add
        if not header.is_intact:
            add("bad_base_block", "The checksum of the base block is wrong.")
        elif not header.is_clean:
            add("dirty", "The hive was not flushed, and no usable log came with it.")
        if header.major != 1 or header.minor not in KNOWN_MINORS:
            add("bad_base_block", f"Format version {header.major}.{header.minor} is unknown.")
        if (header.file_type, header.file_format) != (PRIMARY, 1):
            add("bad_base_block", "The base block gives an unknown file type or format.")
        if not is_bins_size(header.bins_size):
            add("bad_base_block", f"The bins cannot be {header.bins_size:,} bytes long.")
        elif self.records.size < header.bins_size:
            message = f"The file holds {self.records.size:,} of {header.bins_size:,} bytes of bins."
            add("truncated", message)

    def _describe_faults(self) -> None:
        for fault in Fault:
            count, recorded = int(self.fault_counts[fault]), self.faults[fault]
            for row, signed_cell in recorded[:count].tolist():
                kind, cell = fault.name.lower(), signed_cell & at.NONE
                if fault is Fault.BAD_KEY and cell in self.paths.trail(row):
                    message = "The key lists itself, or a key above it, as a subkey."
                    self.findings.add("cycle", message, row)
                else:
                    message, subkey = describe(fault, cell, self.records, self.cells)
                    self.findings.add(kind, message, row, subkey)
            self.findings.unlisted[fault.name.lower()] += max(0, count - len(recorded))

    def _check_value_names(self) -> None:
        """Only keys with two values of one hash have their names read."""
        tags = self.values["key"].astype(np.int64)
        tags <<= 32
        tags |= self.values["name_hash"].view(np.uint32)
        tags.sort()
        first_values = self.keys["first_value"]
        for row in set((tags[1:][tags[1:] == tags[:-1]] >> 32).tolist()):
            end = first_values[row + 1] if row + 1 < len(self.keys) else len(self.values)
            cells = self.values["cell"][first_values[row] : end].tolist()
            names = Counter(fold(self.records.value_name(cell)) for cell in cells)
            if len(names) < len(cells):
                self.keys[row]["damage"] |= VALUES_REPEATED
                message = f"The key has {len(cells)} values, but only {len(names)} value names."
                self.findings.add("duplicate_value", message, row)


class _Paths:
    def __init__(self, records: Records, keys: NDArray[Any]) -> None:
        self._cells, self._parents = keys["cell"], keys["parent"]
        self._name = lru_cache(2 * at.MAX_DEPTH)(lambda cell: records.key(cell).name)

    def trail(self, row: int) -> list[int]:
        """The cells of a key and of its ancestors, the root's last."""
        rows = [row]
        while rows[-1]:
            rows.append(self._parents.item(rows[-1]))
        return self._cells[rows].tolist()  # type: ignore[no-any-return]

    def path(self, row: int) -> str:
        return "\\".join(map(self._name, reversed(self.trail(row)))) if row else "\\"


def _column(numbers: NDArray[Any]) -> memoryview:
    """Indexing a memoryview gives plain integers, several times faster than an array does."""
    return np.ascontiguousarray(numbers, np.int32).data
