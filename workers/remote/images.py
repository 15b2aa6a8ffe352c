"""Reads an image on a PVS server: survey, then any of the other calls, then clean_up.

All of it happens in a scratch folder named by a token, which the caller records beforehand.
"""

import hashlib
import struct
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from io import BytesIO
from typing import Any

from portal.changes.image import HIVE_FILES
from workers.remote.errors import ConnectionLost, ScriptFailed
from workers.remote.farm_state import VersionRef
from workers.remote.transport import Connection
from workers.remote.wire import (
    LIBRARIES,
    SNAP_IN,
    Loads,
    damaged_reply,
    exchange,
    pack_count,
    pack_loads,
    pack_name,
)

HIVE_PIECE_BYTES = 16 << 10
FILE_PIECE_BYTES = 64 << 10
LONGEST_RANGE = 4 << 20
LOG_SUFFIXES = (".LOG", ".LOG1", ".LOG2")
LISTING, COPIES = "listing", "copies"
NOT_FOUND = 2
DOWNLOAD_TRIES = 3
CLEAN_UP_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Piece:
    path: str
    offset: int
    size: int
    sha256: str


@dataclass(frozen=True, slots=True)
class RemoteFile:
    path: str
    size: int
    sha256: str
    pieces: list[Piece]


@dataclass(frozen=True)
class HiveFiles:
    primary: RemoteFile
    logs: list[RemoteFile]


@dataclass(frozen=True)
class Survey:
    hives: dict[str, HiveFiles]  # by name in HIVE_FILES, where present
    listing: RemoteFile  # as portal.formats.filelist describes it


@dataclass(frozen=True)
class LoadedCopy:
    keys: int  # that Windows opened
    values: int
    failures: dict[str, int]  # Win32 errors, by the path of the key
    file: RemoteFile  # once unloaded, so with Windows' healing in it


def survey(conn: Connection, ref: VersionRef, token: str) -> Survey:
    """Mount a version read-only and describe it. Unless this fails, it stays mounted."""
    paths = [path + suffix for path in HIVE_FILES.values() for suffix in ("", *LOG_SUFFIXES)]
    reply = BytesIO()
    exchange(
        conn,
        "image/survey",
        {"token": token, "ref": asdict(ref)},
        _hash_request(dict.fromkeys(paths, HIVE_PIECE_BYTES)),
        reply.write,
        libraries=(*LIBRARIES, SNAP_IN),
    )
    files = {}
    for path, file in _read_digests(reply, [LISTING, *paths]).items():
        if isinstance(file, RemoteFile):
            files[path] = file
        elif file != NOT_FOUND:
            raise ScriptFailed(
                f"{path} could not be read from the image (Windows error {file}). "
                "Mount the version by hand and check its file system with chkdsk."
            )
    hives = {
        name: HiveFiles(files[path], [files[path + s] for s in LOG_SUFFIXES if path + s in files])
        for name, path in HIVE_FILES.items()
        if path in files
    }
    return Survey(hives, files[LISTING])


def hash_files(
    conn: Connection, token: str, paths: Sequence[str], split: Collection[str]
) -> dict[str, RemoteFile | int]:
    """Each file's SHA-256, with pieces for those in `split`; or the Win32 error that stopped it."""
    if not paths:
        return {}
    with_pieces = set(split)
    sizes = {path: FILE_PIECE_BYTES if path in with_pieces else 0 for path in paths}
    reply = BytesIO()
    exchange(conn, "image/hash_files", {"token": token}, _hash_request(sizes), reply.write)
    return _read_digests(reply, sizes)


def load_copies(conn: Connection, token: str, loads: Loads) -> dict[str, LoadedCopy | int]:
    """Load, walk and unload a copy of each hive; or the Win32 error with which it was refused."""
    reply = BytesIO()
    parameters = {"token": token, "piece_size": HIVE_PIECE_BYTES}
    exchange(conn, "image/load_copies", parameters, pack_loads(loads, HIVE_FILES), reply.write)
    reply.seek(0)
    return {area: _read(reply, "<i")[0] or _read_copy(reply, area) for area in loads}


def download(
    conn: Connection, token: str, pieces: Sequence[Piece], on_piece: Callable[[Piece, bytes], None]
) -> None:
    """Hand over each piece once, in order, verified. What is lost on the way is fetched again."""
    missing = deque(pieces)
    received = bytearray()

    def on_reply(data: bytes) -> None:
        received.extend(data)
        while missing and len(received) >= missing[0].size:
            contents = bytes(received[: missing[0].size])
            del received[: len(contents)]
            if hashlib.sha256(contents).hexdigest() != missing[0].sha256:
                raise damaged_reply("image/download")
            on_piece(missing.popleft(), contents)

    failures = 0  # since the last try that made headway
    while missing:
        before = len(missing)
        received.clear()
        try:
            exchange(conn, "image/download", {"token": token}, _range_request(missing), on_reply)
            if missing:
                raise damaged_reply("image/download")
        except ConnectionLost:
            failures = failures + 1 if len(missing) == before else 0
            if failures == DOWNLOAD_TRIES:
                raise
            conn.on_log(f"The download broke off with {len(missing)} pieces to go")


def clean_up(conn: Connection, token: str) -> None:
    """Stop the token's scripts, unload, dismount, and remove its folder. Safe to repeat."""
    for has_snap_in in (False, True):
        result = conn.run(
            "image/clean_up",
            {"token": token, "has_snap_in": has_snap_in},
            deadline=CLEAN_UP_SECONDS,
            libraries=(*LIBRARIES, SNAP_IN) if has_snap_in else LIBRARIES,
        )
        if not result["needs_snap_in"]:
            return


def _hash_request(piece_sizes: Mapping[str, int]) -> Iterator[bytes]:
    yield pack_count(len(piece_sizes))
    for path, size in piece_sizes.items():
        yield pack_name(path) + pack_count(size)


def _range_request(pieces: Iterable[Piece]) -> list[bytes]:
    """Neighbouring pieces are asked for as one range."""
    ranges: list[tuple[str, int, int]] = []
    for piece in pieces:
        path, start, size = ranges[-1] if ranges else (None, 0, 0)
        if (path, start + size) == (piece.path, piece.offset) and size < LONGEST_RANGE:
            ranges[-1] = piece.path, start, size + piece.size
        else:
            ranges.append((piece.path, piece.offset, piece.size))
    packed = (pack_name(path) + struct.pack("<qq", start, size) for path, start, size in ranges)
    return [pack_count(len(ranges)), *packed]


def _read_digests(reply: BytesIO, paths: Iterable[str]) -> dict[str, RemoteFile | int]:
    reply.seek(0)
    return {path: _read(reply, "<i")[0] or _read_file(reply, path) for path in paths}


def _read_file(reply: BytesIO, path: str) -> RemoteFile:
    size, sha256, count = _read(reply, "<q32si")
    pieces, offset = [], 0
    for length, digest in (_read(reply, "<i32s") for _ in range(count)):
        pieces.append(Piece(path, offset, length, digest.hex()))
        offset += length
    return RemoteFile(path, size, sha256.hex(), pieces)


def _read_copy(reply: BytesIO, area: str) -> LoadedCopy:
    keys, values, count = _read(reply, "<iii")
    failures = {}
    for error, size in (_read(reply, "<ii") for _ in range(count)):
        failures[reply.read(size).decode("utf-16-le", "surrogatepass") or "\\"] = error
    _read(reply, "<i")  # a digest starts with its lack of error
    return LoadedCopy(keys, values, failures, _read_file(reply, f"{COPIES}\\{area}"))


def _read(reply: BytesIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, reply.read(struct.calcsize(layout)))
