"""Whether a file's bytes are what its name promises."""

import codecs
import re
import struct
from collections.abc import Callable
from typing import NamedTuple
from xml.parsers import expat

from portal.changes import paths
from portal.changes.keeping import SMALL_TEXT, is_text_path
from portal.formats import policy, text

HEAD = 1024  # holds a program's section table, and an installer's header
LARGEST_PARSED = 8 * 2**20
SECTOR = 512

# Windows keeps much of WinSxS compressed or as deltas, under the names of the plain files.
_PACKED = re.compile(rb"DC[A-Z]\x01|(?:.{4})?PA[13]\d", re.DOTALL)
_GARBAGE = re.compile(r"[\x01-\x06\x0e-\x19\x1c-\x1f\ufffd]")
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_LAST_SECTOR_NUMBER = 0xFFFFFFFA


class Defect(NamedTuple):
    kind: str
    problem: str
    # Makers do give their own formats well-known names, so only some defects prove damage.
    is_certain: bool = False


Check = Callable[[bytes, int], Defect | None]  # takes the sample, and the size of the whole


def sample_size(path: str, size: int) -> int | None:
    """How many of the first bytes `inspect` needs. None if it knows nothing of such files."""
    check = _check_for(path)
    if check is None:
        return None
    return size if size <= _LARGEST_READ_WHOLE.get(check, HEAD) else HEAD


def inspect(path: str, sample: bytes, size: int) -> Defect | None:
    check = _check_for(path)
    if check is None or _PACKED.match(sample):
        return None
    if sample and not sample.strip(b"\0"):
        part = "It" if len(sample) == size else "Its beginning"
        return Defect("zeroed_file", f"{part} is nothing but NULs", is_certain=size > 16)
    return check(sample, size)


def _check_for(path: str) -> Check | None:
    if paths.is_within(path, paths.TASKS):
        return _xml
    return _CHECKS.get(paths.suffix(path)) or (_text if is_text_path(path) else None)


def _text(sample: bytes, size: int) -> Defect | None:
    is_whole = len(sample) == size
    if is_whole and text.is_zeroed(sample):
        return Defect("zeroed_file", "Its end is NULs, as after a lost write", is_certain=True)
    if bytes(64) in sample:
        return Defect("zeroed_file", "Part of its text is NULs")
    # A few stray characters are normal in text that a program has printed.
    read = _characters(sample)
    if len(_GARBAGE.findall(read)) >= max(3, min(32, len(read) // 64)):
        return Defect("garbled_file", "It holds garbage in place of text")
    return None


def _xml(sample: bytes, size: int) -> Defect | None:
    if (defect := _text(sample, size)) or len(sample) < size:
        return defect
    parser = expat.ParserCreate()
    parser.UseForeignDTD()  # an entity may be declared in another file
    try:
        # As characters, since many a file that Windows reads declares the wrong encoding.
        parser.Parse(_characters(sample).strip("\0\x1a\r\n\t "), True)
    except expat.ExpatError as error:
        problem = f"Its XML does not parse: {expat.ErrorString(error.code)} in line {error.lineno}"
        return Defect("unparsable_file", problem)
    return None


def _characters(sample: bytes) -> str:
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return sample.decode("utf-16", "replace").removesuffix("\ufffd")
    if sample[1:4:2] == b"\0\0":
        return sample.decode("utf-16-le", "replace").removesuffix("\ufffd")
    # No file names its code page, so any byte above ASCII passes for a letter.
    return re.sub(rb"[\x80-\xff]", b"x", sample.removeprefix(codecs.BOM_UTF8)).decode()


def _policy(sample: bytes, size: int) -> Defect | None:
    try:
        policy.parse(sample if len(sample) == size else sample[:8])
    except ValueError as error:
        problem = f"Its policy records do not parse: {error}"
        return Defect("unparsable_file", problem, is_certain=sample.startswith(b"PReg"))
    return None


def _program(sample: bytes, size: int) -> Defect | None:
    if not sample.startswith(b"MZ"):
        return _not_a("program", size)
    if size < 64:
        return _cut_short(64, size)
    relocations, start = struct.unpack_from("<H34xI", sample, 0x18)
    signature = sample[start : start + 4]
    if signature != b"PE\0\0":
        is_older = relocations < 0x40 or signature[:2] in (b"NE", b"LE", b"LX")  # DOS or 16-bit
        is_unseen = len(sample) < start + 4 <= size
        return None if is_older or is_unseen else Defect("bad_header", "Its PE header is missing")
    count, optional = struct.unpack("<6xH12xH", sample[start : start + 22].ljust(22, b"\0"))
    table = start + 24 + optional
    ends = [table + 40 * count]
    for section in range(table, min(ends[0], len(sample) - 23), 40):
        length, offset = struct.unpack_from("<II", sample, section + 16)
        ends.append(offset + length if length and offset else 0)
    return _cut_short(max(ends), size)


def _installer(sample: bytes, size: int) -> Defect | None:
    if not sample.startswith(_COMPOUND_FILE):
        return _not_a("Windows Installer package", size)
    if size < SECTOR:
        return _cut_short(3 * SECTOR, size)
    (shift,) = struct.unpack_from("<H", sample, 30)
    if shift not in (9, 12):
        return Defect("bad_header", "Its header names no valid sector size", is_certain=True)
    # The header places the directory and the allocation tables, so the file must reach them.
    directory, *tables = struct.unpack_from("<I24x109I", sample, 48)
    last = max([0, *(it for it in (directory, *tables) if it <= _LAST_SECTOR_NUMBER)])
    (table_count,) = struct.unpack_from("<I", sample, 44)
    covered = (table_count - 1) << (shift - 2)  # sectors, by all tables but the last
    return _cut_short(max(last + 2, covered) << shift, size)


def _cabinet(sample: bytes, size: int) -> Defect | None:
    if sample.startswith(b"MSCF"):
        return _cut_short(max(36, int.from_bytes(sample[8:12], "little")), size)
    return None if sample.startswith(b"ISc(") else _not_a("cabinet", size)  # InstallShield's own


def _archive(sample: bytes, size: int) -> Defect | None:
    return None if sample.startswith(b"PK") else _not_a("ZIP archive", size)


def _not_a(what: str, size: int) -> Defect:
    return Defect("bad_header", f"It does not begin as a {what} does" if size else "It is empty")


def _cut_short(needed: int, size: int) -> Defect | None:
    if needed <= size:
        return None
    problem = f"It is cut short: its header calls for {needed:,} bytes, and it has {size:,}"
    return Defect("bad_header", problem, is_certain=needed - size >= SECTOR)  # padding may lack


_LARGEST_READ_WHOLE: dict[Check, int] = {
    _text: SMALL_TEXT,
    _xml: LARGEST_PARSED,
    _policy: LARGEST_PARSED,
}
_CHECKS: dict[str, Check] = {
    suffix: check
    for check, suffixes in (
        (_program, "exe dll sys ocx cpl scr drv efi"),
        (_installer, "msi msp mst"),
        (_cabinet, "cab"),
        (_archive, "zip jar appv"),
        (_xml, "xml config mum manifest admx adml ps1xml"),
        (_policy, "pol"),
        (_text, "inf mof"),
    )
    for suffix in suffixes.split()
}
