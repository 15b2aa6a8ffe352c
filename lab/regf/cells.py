"""The bins of a hive, and the allocation of cells inside them."""

import struct
from bisect import bisect_left, insort

from lab.regf.layout import DWORD, NONE, PAGE, dword

BIN_HEADER = 32
SIZE = struct.Struct("<i")
WORD = struct.Struct("<H")


class Cells:
    """Cells are known by their offset. Fields are counted from the end of the cell's size."""

    def __init__(self, bins: bytearray, minor_version: int) -> None:
        self.bins = bins
        self.minor_version = minor_version
        self._free: dict[int, int] = {}
        self._free_by_end: dict[int, int] = {}
        self._free_by_size: list[tuple[int, int]] = []
        self._is_surveyed = False

    def survey(self) -> dict[int, int]:
        """Learn the free cells, and return the room in each allocated one.

        As in Windows, whatever cannot be followed is given up: a page that starts no bin becomes
        an empty bin, and a bin is free from its first impossible cell on.
        """
        bins, read_size = self.bins, SIZE.unpack_from
        allocated, free, start = {}, {}, 0
        while start < len(bins):
            signature, offset, size = struct.unpack_from("<4sII", bins, start)
            end = start + size
            if (
                signature != b"hbin"
                or offset != start
                or size % PAGE
                or not start < end <= len(bins)
            ):
                end = start + PAGE
                bins[start:end] = _empty_bin(start, PAGE)
            cell = start + BIN_HEADER
            while cell < end:
                (size,) = read_size(bins, cell)
                if size & 7 or not 0 < abs(size) <= end - cell:
                    size = end - cell
                    SIZE.pack_into(bins, cell, size)
                if size < 0:
                    allocated[cell] = -size - 4
                    cell -= size
                else:
                    free[cell] = size
                    cell += size
            start = end
        self._free = free
        self._free_by_end = {cell + size: cell for cell, size in free.items()}
        self._free_by_size = sorted((size, cell) for cell, size in free.items())
        self._is_surveyed = True
        return allocated

    def get(self, cell: int, field: int) -> int:
        return dword(self.bins, cell + 4 + field)

    def set(self, cell: int, field: int, value: int) -> None:
        DWORD.pack_into(self.bins, cell + 4 + field, value)

    def get_word(self, cell: int, field: int) -> int:
        value: int = WORD.unpack_from(self.bins, cell + 4 + field)[0]
        return value

    def set_word(self, cell: int, field: int, value: int) -> None:
        WORD.pack_into(self.bins, cell + 4 + field, value)

    def offsets(self, cell: int, count: int, field: int = 0) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}I", self.bins, cell + 4 + field) if count else ()

    def read(self, cell: int, size: int, field: int = 0) -> bytes:
        start = cell + 4 + field
        return bytes(self.bins[start : start + size])

    def write(self, cell: int, data: bytes, field: int = 0) -> None:
        start = cell + 4 + field
        self.bins[start : start + len(data)] = data

    def allocate(self, data: bytes, room: int = 0) -> int:
        """Put `data` in the smallest free cell that has room, or else in a new bin."""
        if not self._is_surveyed:
            self.survey()
        needed = (max(len(data), room) + 4 + 7) & ~7
        index = bisect_left(self._free_by_size, (needed, 0))
        if index < len(self._free_by_size):
            cell = self._free_by_size[index][1]
            size = self._take(cell)
        else:
            cell, size = self._add_bin(needed)
        if size > needed:
            self._give(cell + needed, size - needed)
        self.bins[cell : cell + needed] = SIZE.pack(-needed) + data.ljust(needed - 4, b"\0")
        return cell

    def store(self, cell: int, data: bytes) -> int:
        """Rewrite a list, moving it to a cell with room to grow if it no longer fits."""
        if cell == NONE:
            return self.allocate(data)
        if len(data) + 4 <= self._size(cell):
            self.write(cell, data)
            return cell
        self.release(cell)
        return self.allocate(data, room=len(data) * 5 // 4)

    def release(self, cell: int) -> None:
        """Free a cell and join it to free neighbours. Its old record stays behind."""
        if not self._is_surveyed:
            self.survey()
        size = self._size(cell)
        SIZE.pack_into(self.bins, cell, size)
        if cell + size in self._free:
            size += self._take(cell + size)
        if cell in self._free_by_end:
            cell = self._free_by_end[cell]
            size += self._take(cell)
        self._give(cell, size)

    def _size(self, cell: int) -> int:
        size: int = SIZE.unpack_from(self.bins, cell)[0]
        if size >= 0:
            raise ValueError(f"The cell at {cell:#x} is not in use.")
        return -size

    def _add_bin(self, needed: int) -> tuple[int, int]:
        start, size = len(self.bins), -(-(needed + BIN_HEADER) // PAGE) * PAGE
        self.bins += _empty_bin(start, size)
        return start + BIN_HEADER, size - BIN_HEADER

    def _take(self, cell: int) -> int:
        size = self._free.pop(cell)
        del self._free_by_end[cell + size]
        del self._free_by_size[bisect_left(self._free_by_size, (size, cell))]
        return size

    def _give(self, cell: int, size: int) -> None:
        SIZE.pack_into(self.bins, cell, size)
        self._free[cell] = size
        self._free_by_end[cell + size] = cell
        insort(self._free_by_size, (size, cell))


def pack_offsets(offsets: list[int]) -> bytes:
    return struct.pack(f"<{len(offsets)}I", *offsets)


def _empty_bin(start: int, size: int) -> bytes:
    return struct.pack("<4sII20xi", b"hbin", start, size, size - BIN_HEADER).ljust(size, b"\0")
