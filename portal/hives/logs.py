"""Bring a dirty hive up to date from its transaction logs, as Windows does when it loads one."""

import struct
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

from portal.hives.header import NEW_LOG, OLD_LOG, OLDEST_LOG, SECTOR, Header, is_bins_size
from portal.hives.layout import BIN_TIME, NONE, PAGE
lazy from portal.hives.marvin import marvin32

_ENTRY = struct.Struct("<4sIIIIIQQ")
_ENTRY_HASHED_HEAD = 32
_PAGE_REFERENCE = struct.Struct("<II")


class _Entry(NamedTuple):
    """One write of the hive. An old-format log holds one, a new-format log many."""

    header: Header  # of its log
    sequence: int
    bins_size: int
    pages: list[tuple[int, memoryview]]  # by offset in the bins


def replay(primary: bytes, logs: Sequence[bytes]) -> bytes:
    """The hive with its logs applied, or `primary` itself if it is clean or no log is usable."""
    header = Header.parse(primary)
    is_hive = header.signature == b"regf" or primary.startswith(b"hbin", PAGE)
    if header.is_clean or not is_hive:
        return primary
    # A hive grows only by pages that its logs hold, so a larger size is a lie.
    limit = len(primary) + sum(map(len, logs))
    entries = _new_format(header, logs, limit) or _old_format(header, primary, logs, limit)
    if not entries:
        return primary

    hive = BytesIO(primary)
    for entry in entries:
        for offset, page in entry.pages:
            hive.seek(PAGE + offset)
            hive.write(page)
    last = entries[-1]
    hive.seek(0)
    hive.write((header if header.is_intact else last.header).flushed(last.sequence, last.bins_size))
    return hive.getvalue()


def _logs_of_type(logs: Sequence[bytes], *types: int) -> list[tuple[Header, bytes]]:
    """Those whose own header is sound, oldest first."""
    parsed = [(Header.parse(log), log) for log in logs]
    sound = [
        (header, log) for header, log in parsed if header.is_clean and header.file_type in types
    ]
    return sorted(sound, key=lambda pair: pair[0].sequence)


def _new_format(primary: Header, logs: Sequence[bytes], limit: int) -> list[_Entry]:
    candidates = _logs_of_type(logs, NEW_LOG)
    if primary.is_intact:
        candidates = [pair for pair in candidates if pair[0].sequence >= primary.flushed_sequence]
    runs = [run for header, log in candidates if (run := list(_entries(header, log, limit)))]
    entries: list[_Entry] = []
    for run in runs if primary.is_intact else runs[-1:]:
        if not entries or run[0].sequence == entries[-1].sequence + 1:
            entries += run
    return entries


def _entries(header: Header, log: bytes, limit: int) -> Iterator[_Entry]:
    """The entries of a new-format log, up to the first that is stale, torn or impossible."""
    rest, expected = memoryview(log)[SECTOR:], header.sequence
    while len(rest) >= SECTOR:
        signature, size, _, sequence, bins_size, count, body_hash, head_hash = _ENTRY.unpack_from(
            rest
        )
        body = rest[_ENTRY.size : size]
        if not (
            (signature, sequence) == (b"HvLE", expected)
            and 0 < size <= len(rest)
            and size % SECTOR == 0
            and is_bins_size(bins_size)
            and bins_size <= limit
            and marvin32(rest[:_ENTRY_HASHED_HEAD]) == head_hash
            and marvin32(body) == body_hash
        ):
            return
        pages = _entry_pages(body, count, bins_size)
        if pages is None:
            return
        yield _Entry(header, sequence, bins_size, pages)
        rest, expected = rest[size:], (sequence + 1) & NONE


def _entry_pages(
    body: memoryview, count: int, bins_size: int
) -> list[tuple[int, memoryview]] | None:
    position = count * _PAGE_REFERENCE.size
    if position > len(body):
        return None
    pages = []
    for offset, size in _PAGE_REFERENCE.iter_unpack(body[:position]):
        if offset + size > bins_size or position + size > len(body):
            return None
        pages.append((offset, body[position : position + size]))
        position += size
    return pages


def _old_format(header: Header, primary: bytes, logs: Sequence[bytes], limit: int) -> list[_Entry]:
    # The first bin's time stands in for that of a damaged base block, but it can lag behind.
    bin_time = int.from_bytes(primary[PAGE + BIN_TIME : PAGE + BIN_TIME + 8], "little")
    for own, log in reversed(_logs_of_type(logs, OLD_LOG, OLDEST_LOG)):
        belongs = own.time == header.time if header.is_intact else own.time >= bin_time
        fits = belongs and is_bins_size(own.bins_size) and own.bins_size <= limit
        if fits and (pages := _dirty_sectors(log, own.bins_size)) is not None:
            return [_Entry(own, own.sequence, own.bins_size, pages)]
    return []


def _dirty_sectors(log: bytes, bins_size: int) -> list[tuple[int, memoryview]] | None:
    """An old-format log is a bitmap of the bins' sectors, then each sector whose bit is set."""
    bitmap_start = SECTOR + len(b"DIRT")
    bitmap_end = bitmap_start + bins_size // SECTOR // 8
    offsets = [
        (8 * position + bit) * SECTOR
        for position, byte in enumerate(log[bitmap_start:bitmap_end])
        if byte
        for bit in range(8)
        if byte >> bit & 1
    ]
    first = bitmap_end + -bitmap_end % SECTOR
    if not log.startswith(b"DIRT", SECTOR) or first + len(offsets) * SECTOR > len(log):
        return None
    sectors = memoryview(log)[first:]
    return [(offset, sectors[n * SECTOR : (n + 1) * SECTOR]) for n, offset in enumerate(offsets)]
