"""The base block, with which a hive and each of its logs begin."""

import struct
from functools import reduce
from operator import xor
from typing import NamedTuple, Self

from portal.hives.layout import MAX_BINS_SIZE, NONE, PAGE

MAX_FILE_SIZE = PAGE + MAX_BINS_SIZE
SECTOR = 512  # all of the base block that is in use, and all that a log copies
PRIMARY, OLD_LOG, OLDEST_LOG, NEW_LOG = 0, 1, 2, 6

_FIELDS = struct.Struct("<4sIIQIIIIII")
_CHECKSUM = 508


class NotAHive(Exception):
    """The bytes are not a registry hive, sound or damaged."""


class Header(NamedTuple):
    signature: bytes
    sequence: int  # raised before a write
    flushed_sequence: int  # raised after it
    time: int
    major: int
    minor: int
    file_type: int
    file_format: int
    root: int
    bins_size: int
    sector: bytes

    @classmethod
    def parse(cls, data: bytes) -> Self:
        sector = data[:SECTOR].ljust(SECTOR, b"\0")
        return cls._make((*_FIELDS.unpack_from(sector), sector))

    @property
    def is_intact(self) -> bool:
        return self.signature == b"regf" and self.sector[_CHECKSUM:] == _checksum(self.sector)

    @property
    def is_clean(self) -> bool:
        return self.is_intact and self.sequence == self.flushed_sequence

    def flushed(self, sequence: int, bins_size: int) -> bytes:
        """This sector as a clean primary file would hold it."""
        clean = self._replace(
            sequence=sequence, flushed_sequence=sequence, file_type=PRIMARY, bins_size=bins_size
        )
        sector = _FIELDS.pack(*clean[:-1]) + self.sector[_FIELDS.size : _CHECKSUM]
        return sector + _checksum(sector)

    def bins_present(self, file_size: int) -> int:
        """How many bytes of bins to read: what follows the last bin is not part of the hive."""
        declared = self.bins_size if is_bins_size(self.bins_size) else MAX_BINS_SIZE
        return min(declared, file_size - PAGE)


def is_bins_size(size: int) -> bool:
    return 0 < size <= MAX_BINS_SIZE and size % PAGE == 0


def hive_header(start: bytes) -> Header:
    """The header of a primary file, given at least its first page. Raises NotAHive."""
    header = Header.parse(start)
    if not start:
        raise NotAHive("it is empty")
    if header.signature != b"regf":
        raise NotAHive('it does not begin with "regf"')
    if header.is_intact and header.file_type in (OLD_LOG, OLDEST_LOG, NEW_LOG):
        raise NotAHive("it is the transaction log of a hive")
    if len(start) < PAGE:
        raise NotAHive(f"it ends after {len(start)} bytes, inside the base block")
    return header


def _checksum(sector: bytes) -> bytes:
    total: int = reduce(xor, struct.unpack_from("<127I", sector))
    return {0: 1, NONE: NONE - 1}.get(total, total).to_bytes(4, "little")
