"""Decode single records of a hive, reading no more of it than each needs."""

import struct
from typing import Any, NamedTuple, Protocol

from portal.hives import layout as at
from portal.hives.header import hive_header

# Each begins with the size of its cell, which is negative when in use, and a signature.
_KEY = struct.Struct("<iHH16xI4xI4xIIII20xHH")
_VALUE = struct.Struct("<iHHIIIH2x")
_LIST = struct.Struct("<iHH")
_SEGMENTS = struct.Struct("<iHHI")
_SECURITY = struct.Struct("<iH2xIIII")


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


class SecurityRecord(NamedTuple):
    next: int
    previous: int
    users: int
    descriptor: bytes


class _Sliceable:
    def __init__(self, source: Source) -> None:
        self._source = source

    def __len__(self) -> int:
        return self._source.size

    def __getitem__(self, span: slice[int, int, None]) -> bytes:
        return self._source.read(span.start, span.stop - span.start)


class Records:
    """Each method takes the offset of a cell, and raises Unreadable if it holds no such record."""

    def __init__(self, source: bytes | Source) -> None:
        self._file = source if isinstance(source, bytes) else _Sliceable(source)
        self.header = hive_header(self._file[0 : min(len(self._file), at.PAGE)])
        self.size = self.header.bins_present(len(self._file))

    def bytes_at(self, offset: int, size: int) -> bytes:
        """Bytes of the bins, whether or not a cell in use holds them."""
        if offset + size > self.size:
            raise Unreadable(f"Offset {offset:#x} is outside the hive.")
        start = at.PAGE + offset
        return self._file[start : start + size]

    def data(self, cell: int, size: int) -> bytes:
        if not size:
            return b""
        length = int.from_bytes(self.bytes_at(cell, at.CELL_BODY), "little", signed=True)
        return self._tail(cell, length, at.CELL_BODY, size)

    def offsets(self, cell: int, count: int) -> tuple[int, ...]:
        raw = self.data(cell, 4 * count)
        return struct.unpack(f"<{count}I", raw)

    def key(self, cell: int) -> KeyRecord:
        length, _, flags, subkeys, subkey_list, values, *pointers, name_size, class_size = (
            self._head(cell, _KEY, at.NK)
        )
        name = ""  # the root's own name is arbitrary, and no part of any path
        if cell != self.header.root:
            name = decode_name(
                self._tail(cell, length, at.KEY_NAME, name_size), flags & at.KEY_IS_LATIN1
            )
            if not name or "\\" in name:
                raise Unreadable(f"The key in cell {cell:#x} has no valid name.")
        if flags & at.KEY_IS_HANDLE:
            values = 0
        return KeyRecord._make((name, flags, subkeys, subkey_list, values, *pointers, class_size))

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
        length, _, size, _, _, _, flags = self._head(cell, _VALUE, at.VK)
        return decode_name(
            self._tail(cell, length, at.VALUE_NAME, size), flags & at.VALUE_IS_LATIN1
        )

    def value(self, cell: int) -> Value:
        length, _, name_size, size, pointer, value_type, flags = self._head(cell, _VALUE, at.VK)
        name = decode_name(
            self._tail(cell, length, at.VALUE_NAME, name_size), flags & at.VALUE_IS_LATIN1
        )
        if size & at.DATA_IS_INLINE:
            size -= at.DATA_IS_INLINE
            if size > 4:
                raise Unreadable(f"The value in cell {cell:#x} has an impossible size.")
            data = pointer.to_bytes(4, "little")[:size]
        elif size > at.SEGMENT_SIZE and self.header.minor >= at.FIRST_MINOR_WITH_SEGMENTS:
            data = self._segments(pointer, size)
        else:
            data = self.data(pointer, size)
        return Value(name, value_type, data)

    def security(self, cell: int) -> SecurityRecord:
        length, _, following, previous, users, size = self._head(cell, _SECURITY, at.SK)
        descriptor = self._tail(cell, length, at.SECURITY_DESCRIPTOR, size)
        return SecurityRecord(following, previous, users, descriptor)

    def _head(self, cell: int, fields: struct.Struct, *signatures: int) -> tuple[Any, ...]:
        """The fixed fields of a record."""
        head = fields.unpack(self.bytes_at(cell, fields.size))
        if -head[0] < fields.size or head[1] not in signatures:
            raise Unreadable(f"Cell {cell:#x} is free, or holds the wrong kind of record.")
        return head

    def _tail(self, cell: int, length: int, start: int, size: int) -> bytes:
        """What follows them. `length` is the cell's own size field."""
        if (cell | length) % at.CELL_UNIT or not start + size <= -length <= self.size - cell:
            raise Unreadable(f"Cell {cell:#x} is free, too small or not a cell.")
        start += at.PAGE + cell
        return self._file[start : start + size]

    def _list(self, cell: int, *signatures: int) -> tuple[int, tuple[int, ...]]:
        _, signature, count = self._head(cell, _LIST, *signatures)
        step = 2 if signature in (at.LF, at.LH) else 1  # these keep a hint beside each offset
        return signature, self.offsets(cell, 1 + step * count)[1::step]

    def _segments(self, cell: int, size: int) -> bytes:
        _, _, count, segment_list = self._head(cell, _SEGMENTS, at.DB)
        starts = range(0, size, at.SEGMENT_SIZE)
        if count != len(starts) or size > self.size:
            raise Unreadable(f"The segments of cell {cell:#x} do not add up to the value's size.")
        return b"".join(
            self.data(segment, min(at.SEGMENT_SIZE, size - start))
            for segment, start in zip(self.offsets(segment_list, count), starts, strict=True)
        )


def decode_name(raw: bytes, is_latin1: int) -> str:
    if len(raw) % 2 and not is_latin1:
        raise Unreadable("A name ends in half a character.")
    return raw.decode("latin-1") if is_latin1 else raw.decode("utf-16-le", "surrogatepass")
