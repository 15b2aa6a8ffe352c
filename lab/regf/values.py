"""Value (`vk`) cells, and the three ways in which their data is stored."""

import struct
from typing import NamedTuple

from lab.regf import names
from lab.regf.cells import Cells, pack_offsets

HEADER = struct.Struct("<2sHIIIHxx")
DATA_SIZE, DATA, TYPE, FLAGS = 4, 8, 12, 16
COMPRESSED_NAME = 0x1
INLINE = 0x80000000
SEGMENT = 16344


class Value(NamedTuple):
    type: int
    data: bytes


def name_of(cells: Cells, value: int) -> str:
    stored = cells.read(value, cells.get_word(value, 2), HEADER.size)
    return names.decode(stored, cells.get_word(value, FLAGS) & COMPRESSED_NAME)


def is_segmented(cells: Cells, size: int) -> bool:
    return size > SEGMENT and cells.minor_version > 3


def segments(cells: Cells, big: int) -> tuple[int, ...]:
    return cells.offsets(cells.get(big, 4), cells.get_word(big, 2))


def create(cells: Cells, name: str) -> int:
    stored, compressed = names.encode(name)
    return cells.allocate(HEADER.pack(b"vk", len(stored), INLINE, 0, 0, compressed) + stored)


def read(cells: Cells, value: int) -> Value:
    size, cell, kind = cells.offsets(value, 3, DATA_SIZE)
    if size & INLINE or not size:
        return Value(kind, cells.read(value, size & ~INLINE, DATA))
    if is_segmented(cells, size):
        data = b"".join(cells.read(segment, SEGMENT) for segment in segments(cells, cell))
        return Value(kind, data[:size])
    return Value(kind, cells.read(cell, size))


def write(cells: Cells, value: int, kind: int, data: bytes) -> None:
    _release_data(cells, value)
    size = len(data)
    if size <= 4:
        size, cell = size | INLINE, int.from_bytes(data, "little")
    elif is_segmented(cells, size):
        parts = [cells.allocate(data[at : at + SEGMENT], SEGMENT) for at in range(0, size, SEGMENT)]
        listing = cells.allocate(pack_offsets(parts))
        cell = cells.allocate(struct.pack("<2sHI", b"db", len(parts), listing))
    else:
        cell = cells.allocate(data)
    cells.write(value, pack_offsets([size, cell, kind]), DATA_SIZE)


def release(cells: Cells, value: int) -> None:
    _release_data(cells, value)
    cells.release(value)


def _release_data(cells: Cells, value: int) -> None:
    size, cell = cells.offsets(value, 2, DATA_SIZE)
    if size & INLINE or not size:
        return
    if is_segmented(cells, size):
        for part in (*segments(cells, cell), cells.get(cell, 4)):
            cells.release(part)
    cells.release(cell)
