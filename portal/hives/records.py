"""Decode single records of a hive, reading no more of it than each needs."""

import struct
from collections.abc import Callable
from typing import NamedTuple, Protocol

from portal.hives import layout as at
from portal.hives.header import hive_header
from portal.hives.names import decode_name

_KEY = struct.Struct("<6xH16xI4xI4xIIII20xHH")
_VALUE = struct.Struct("<6xHIIIH")


class Unreadable(Exception):
    """The part of the hive that was asked for is damaged."""


class Source(Protocol):
    @property
    def size(self) -> int: ...

    def read(self, offset: int, size: int, /) -> bytes: ...


class Value(NamedTuple):
    name: str
    type: int
    data: bytes


class KeyRecord(NamedTuple):
    name: str
    flags: int
    subkey_count: int
    subkey_list: int
    value_count: int
    value_list: int
    security: int
    class_cell: int
    class_size: int


class Records:
    """Each method takes the offset of a cell, and raises Unreadable if it holds no such record."""

    def __init__(self, source: bytes | Source) -> None:
        self._read: Callable[[int, int], bytes]
        if isinstance(source, bytes):
            size, self._read = len(source), lambda offset, size: source[offset : offset + size]
        else:
            size, self._read = source.size, source.read
        self.header = hive_header(self._read(0, min(size, at.PAGE)))
        self.size = self.header.bins_present(size)

    def bytes_at(self, offset: int, size: int) -> bytes:
        """Bytes of the bins, whether or not a cell in use holds them."""
        if offset + size > self.size:
            raise Unreadable(f"Offset {offset:#x} is outside the hive.")
        return self._read(at.PAGE + offset, size)

    def cell(self, cell: int, size: int, *signatures: int) -> bytes:
        """The first `size` bytes of a cell that is in use."""
        raw = self.bytes_at(cell, size)
        length = -int.from_bytes(raw[: at.CELL_BODY], "little", signed=True)
        if (cell | length) % at.CELL_UNIT or not size <= length <= self.size - cell:
            raise Unreadable(f"Cell {cell:#x} is free, too small or not a cell.")
        if signatures and u16(raw, at.CELL_BODY) not in signatures:
            raise Unreadable(f"Cell {cell:#x} holds the wrong kind of record.")
        return raw

    def data(self, cell: int, size: int) -> bytes:
        return self.cell(cell, at.CELL_BODY + size)[at.CELL_BODY :] if size else b""

    def offsets(self, cell: int, count: int) -> tuple[int, ...]:
        raw = self.data(cell, 4 * count)
        return struct.unpack(f"<{count}I", raw)

    def key(self, cell: int) -> KeyRecord:
        flags, subkeys, subkey_list, values, value_list, security, class_cell, size, class_size = (
            _KEY.unpack(self.cell(cell, at.KEY_NAME, at.NK))
        )
        name = ""  # the root's own name is arbitrary, and no part of any path
        if cell != self.header.root:
            name = self._name(cell, at.KEY_NAME, size, flags & at.KEY_IS_LATIN1)
            if not name or "\\" in name:
                raise Unreadable(f"The key in cell {cell:#x} has no valid name.")
        if flags & at.KEY_IS_HANDLE:
            values = 0
        return KeyRecord(
            name, flags, subkeys, subkey_list, values, value_list, security, class_cell, class_size
        )

    def subkey_list(self, cell: int) -> list[int]:
        """The cells of the keys in a list, across all its leaves."""
        signature, entries = self._list(cell, at.LI, at.LF, at.LH, at.RI)
        if signature != at.RI:
            return list(entries)
        keys: list[int] = []
        for leaf in entries:
            keys += self._list(leaf, at.LI, at.LF, at.LH)[1]
            if len(keys) * at.KEY_NAME > self.size:
                raise Unreadable(f"The list in cell {cell:#x} names more keys than the hive holds.")
        return keys

    def value_name(self, cell: int) -> str:
        size, _, _, _, flags = _VALUE.unpack_from(self.cell(cell, at.VALUE_NAME, at.VK))
        return self._name(cell, at.VALUE_NAME, size, flags & at.VALUE_IS_LATIN1)

    def value(self, cell: int) -> Value:
        record = self.cell(cell, at.VALUE_NAME, at.VK)
        name_size, size, data_cell, value_type, flags = _VALUE.unpack_from(record)
        name = self._name(cell, at.VALUE_NAME, name_size, flags & at.VALUE_IS_LATIN1)
        if size & at.DATA_IS_INLINE:
            size -= at.DATA_IS_INLINE
            if size > 4:
                raise Unreadable(f"The value in cell {cell:#x} has an impossible size.")
            data = record[at.VALUE_DATA : at.VALUE_DATA + size]
        elif size > at.SEGMENT_SIZE and self.header.minor >= at.FIRST_MINOR_WITH_SEGMENTS:
            data = self._segments(data_cell, size)
        else:
            data = self.data(data_cell, size)
        return Value(name, value_type, data)

    def descriptor(self, cell: int) -> bytes:
        size = u32(self.cell(cell, at.SECURITY_DESCRIPTOR, at.SK), at.SECURITY_SIZE)
        return self.cell(cell, at.SECURITY_DESCRIPTOR + size)[at.SECURITY_DESCRIPTOR :]

    def _name(self, cell: int, start: int, size: int, is_latin1: int) -> str:
        if size % 2 and not is_latin1:
            raise Unreadable(f"The name in cell {cell:#x} ends in half a character.")
        return decode_name(self.cell(cell, start + size)[start:], is_latin1)

    def _list(self, cell: int, *signatures: int) -> tuple[int, tuple[int, ...]]:
        head = self.cell(cell, at.LIST_ENTRIES, *signatures)
        signature = u16(head, at.CELL_BODY)
        step = 2 if signature in (at.LF, at.LH) else 1  # these keep a hint beside each offset
        return signature, self.offsets(cell, 1 + step * u16(head, at.LIST_COUNT))[1::step]

    def _segments(self, cell: int, size: int) -> bytes:
        record = self.cell(cell, at.SEGMENT_LIST + 4, at.DB)
        starts = range(0, size, at.SEGMENT_SIZE)
        if u16(record, at.SEGMENT_COUNT) != len(starts) or size > self.size:
            raise Unreadable(f"The segments of cell {cell:#x} do not add up to the value's size.")
        segments = self.offsets(u32(record, at.SEGMENT_LIST), len(starts))
        return b"".join(
            self.data(segment, min(at.SEGMENT_SIZE, size - start))
            for segment, start in zip(segments, starts, strict=True)
        )


def u16(raw: bytes, offset: int) -> int:
    return raw[offset] | raw[offset + 1] << 8


def u32(raw: bytes, offset: int) -> int:
    return int.from_bytes(raw[offset : offset + 4], "little")
