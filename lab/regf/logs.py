"""Transaction logs: the bitmap format up to Windows 8, and the entries of later versions."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from lab.regf import layout
from lab.regf.layout import BINS_SIZE, PAGE, PRIMARY_SEQUENCE, SECONDARY_SEQUENCE, SECTOR, dword

Format = Literal["old", "new"]
FILE_TYPES = {"old": 1, "new": 6}
FIRST_BIN_SAVED = slice(PAGE + 20, PAGE + 28)
ENTRY = struct.Struct("<4sI4xIIIQQ")
MARVIN_SEED = 0x82EF4D887A4E55C5

Pages = list[tuple[int, bytes]]


class Entry(NamedTuple):
    sequence: int
    bins_size: int
    pages: Pages


def beside(path: Path) -> list[bytes]:
    wanted = {f"{path.name}.{suffix}".lower() for suffix in ("LOG", "LOG1", "LOG2")}
    return [log.read_bytes() for log in sorted(path.parent.iterdir()) if log.name.lower() in wanted]


def recover(primary: bytes, logs: list[bytes]) -> bytes:
    """The hive with its logs applied; unchanged if it is clean or they are of no use."""
    if len(primary) < 2 * PAGE or layout.is_clean(primary):
        return primary
    logs = sorted(filter(layout.is_clean, logs), key=lambda log: dword(log, PRIMARY_SEQUENCE))
    if not layout.is_sound(primary):
        logs = logs[-1:]
    entries = _new_entries(primary, logs) or _old_entries(primary, logs)
    if not entries:
        return primary
    base = primary[:PAGE] if layout.is_sound(primary) else logs[0][:SECTOR].ljust(PAGE, b"\0")
    bins = bytearray(primary[PAGE:])
    for entry in entries:
        bins += bytes(max(0, entry.bins_size - len(bins)))
        for offset, page in entry.pages:
            bins[offset : offset + len(page)] = page
    last = entries[-1]
    fields = {
        PRIMARY_SEQUENCE: last.sequence,
        SECONDARY_SEQUENCE: last.sequence,
        BINS_SIZE: last.bins_size,
        layout.FILE_TYPE: 0,
    }
    return b"".join((layout.stamped(base, fields), bins))


def interrupt(before: bytes, after: bytes, log_format: Format) -> tuple[bytes, bytes, bytes]:
    """The primary file and both logs, had the flush from `before` to `after` been cut short."""
    sequence, size = dword(after, PRIMARY_SEQUENCE), dword(after, BINS_SIZE)
    base = bytearray(before[:PAGE])
    base[layout.SAVED] = after[layout.SAVED]
    base = layout.stamped(base, {PRIMARY_SEQUENCE: sequence})
    header = bytes(layout.stamped(after[:SECTOR], {layout.FILE_TYPE: FILE_TYPES[log_format]}))
    step = SECTOR if log_format == "old" else PAGE
    pages = [
        (at - PAGE, after[at : at + step])
        for at in range(PAGE, PAGE + size, step)
        if after[at : at + step] != before[at : at + step]
    ]
    pack = _pack_old if log_format == "old" else _pack_new
    return bytes(base) + before[PAGE:], header + pack(Entry(sequence, size, pages)), b""


def marvin32(data: bytes) -> int:
    """The Marvin32 hash of whole dwords, which is all that logs need."""
    mask = 0xFFFFFFFF
    high, low = divmod(MARVIN_SEED, 1 << 32)
    for word in (*struct.unpack(f"<{len(data) // 4}I", data), 0x80, 0):
        low = (low + word) & mask
        high ^= low
        low = ((low << 20 | low >> 12) + high) & mask
        high = (high << 9 | high >> 23) & mask ^ low
        low = ((low << 27 | low >> 5) + high) & mask
        high = (high << 19 | high >> 13) & mask
    return high << 32 | low


def _new_entries(primary: bytes, logs: list[bytes]) -> list[Entry]:
    oldest = dword(primary, SECONDARY_SEQUENCE) if layout.is_sound(primary) else 0
    entries: list[Entry] = []
    for log in logs:
        first = dword(log, PRIMARY_SEQUENCE)
        if first == entries[-1].sequence + 1 if entries else first >= oldest:
            entries += _read_new(log, first)
    return entries


def _read_new(log: bytes, expected: int) -> Iterator[Entry]:
    at = SECTOR
    while at + ENTRY.size <= len(log):
        signature, size, sequence, bins_size, count, *hashes = ENTRY.unpack_from(log, at)
        if signature != b"HvLE" or sequence != expected or size % SECTOR or bins_size % PAGE:
            return
        body = log[at + ENTRY.size : at + size]
        if at + size > len(log) or hashes != [marvin32(body), marvin32(log[at : at + 32])]:
            return
        pages, start = [], 8 * count
        for offset, length in struct.iter_unpack("<II", body[:start]):
            pages.append((offset, body[start : start + length]))
            start += length
        yield Entry(sequence, bins_size, pages)
        at, expected = at + size, expected + 1


def _pack_new(entry: Entry) -> bytes:
    body = b"".join(struct.pack("<II", offset, len(page)) for offset, page in entry.pages)
    body += b"".join(page for _, page in entry.pages)
    body += bytes(-(ENTRY.size + len(body)) % SECTOR)
    fields = (b"HvLE", ENTRY.size + len(body), entry.sequence, entry.bins_size, len(entry.pages))
    signed = ENTRY.pack(*fields, marvin32(body), 0)[:32]
    return signed + marvin32(signed).to_bytes(8, "little") + body


def _old_entries(primary: bytes, logs: list[bytes]) -> list[Entry]:
    for log in reversed(logs):
        if log[SECTOR : SECTOR + 4] != b"DIRT" or not _belongs_to(primary, log):
            continue
        size = dword(log, BINS_SIZE)
        bitmap = log[SECTOR + 4 : SECTOR + 4 + size // PAGE]
        dirty = [bit for bit in range(8 * len(bitmap)) if bitmap[bit // 8] >> bit % 8 & 1]
        first = SECTOR + 4 + len(bitmap)
        starts = range(first + -first % SECTOR, len(log) - SECTOR + 1, SECTOR)
        pages = [(n * SECTOR, log[at : at + SECTOR]) for n, at in zip(dirty, starts, strict=False)]
        if len(pages) == len(dirty):
            return [Entry(dword(log, PRIMARY_SEQUENCE), size, pages)]
    return []


def _belongs_to(primary: bytes, log: bytes) -> bool:
    if layout.is_sound(primary):
        return log[layout.SAVED] == primary[layout.SAVED]
    # The first bin keeps a spare time, which Windows does not refresh at every flush.
    spare = int.from_bytes(primary[FIRST_BIN_SAVED], "little")
    return int.from_bytes(log[layout.SAVED], "little") >= spare


def _pack_old(entry: Entry) -> bytes:
    bits = sum(1 << offset // SECTOR for offset, _ in entry.pages)
    vector = b"DIRT" + bits.to_bytes(entry.bins_size // PAGE, "little")
    return vector + bytes(-len(vector) % SECTOR) + b"".join(page for _, page in entry.pages)
