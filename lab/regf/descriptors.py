"""Security (`sk`) cells, which keys share: counted, and linked in a ring."""

import struct

from lab.regf.cells import Cells

NEXT, PREVIOUS, REFERENCES, SIZE, DESCRIPTOR = 4, 8, 12, 16, 20


def read(cells: Cells, cell: int) -> bytes:
    return cells.read(cell, cells.get(cell, SIZE), DESCRIPTOR)


def link(cells: Cells, first: int, second: int) -> None:
    cells.set(first, NEXT, second)
    cells.set(second, PREVIOUS, first)


class Ring:
    def __init__(self, cells: Cells, start: int | None) -> None:
        self._cells = cells
        self._members: dict[int, bytes] = {}
        cell = start
        while cell is not None and cell not in self._members:
            self._members[cell] = read(cells, cell)
            cell = cells.get(cell, NEXT)
        self._by_descriptor = {descriptor: cell for cell, descriptor in self._members.items()}

    def acquire(self, descriptor: bytes) -> int:
        cells = self._cells
        cell = self._by_descriptor.get(descriptor)
        if cell is None:
            cell = cells.allocate(struct.pack("<2s14xI", b"sk", len(descriptor)) + descriptor)
            first = next(iter(self._members), cell)
            link(cells, cell if first == cell else cells.get(first, PREVIOUS), cell)
            link(cells, cell, first)
            self._members[cell] = descriptor
            self._by_descriptor[descriptor] = cell
        cells.set(cell, REFERENCES, cells.get(cell, REFERENCES) + 1)
        return cell

    def release(self, cell: int) -> None:
        cells = self._cells
        references = cells.get(cell, REFERENCES) - 1
        cells.set(cell, REFERENCES, references)
        if not references:
            link(cells, cells.get(cell, PREVIOUS), cells.get(cell, NEXT))
            self._by_descriptor.pop(self._members.pop(cell), None)
            cells.release(cell)
