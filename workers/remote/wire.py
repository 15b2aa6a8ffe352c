"""How Python talks to the C# code. Wire.cs and Operation.cs are the other end."""

import struct
import zlib
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from portal.changes.masking import show_name
from portal.changes.model import VOLUME, FileState, KeyState, Kind, State, ValueState
from portal.plans.model import Operation
from workers.remote.errors import ConnectionLost, ScriptFailed
from workers.remote.transport import SCRIPTS, Connection, Record

# Every script gets all of the C#, which is therefore always the same assembly.
LIBRARIES = (
    *sorted(f"csharp/{source.name}" for source in (SCRIPTS / "csharp").glob("*.cs")),
    "Scratch.ps1",
    "Mounts.ps1",
)
SNAP_IN = "Pvs.ps1"
WORK_SECONDS = 4 * 3600
BLOCK_BYTES = 1 << 20
GZIP = 31
KINDS = (Kind.KEY, Kind.VALUE, Kind.FILE, Kind.PERMISSION)

Content = Callable[[str], Iterable[bytes]]
Loads = Mapping[str, Mapping[str, str]]
"""Hives to load, each with the new names, by path, of the branches to rename aside in it."""


def exchange(
    conn: Connection,
    script: str,
    parameters: Record,
    request: Iterable[bytes],
    on_reply: Callable[[bytes], object],
    libraries: Sequence[str] = LIBRARIES,
) -> None:
    """Run a script that reads `request` and replies. A reply with a gap raises ConnectionLost."""
    unzip = zlib.decompressobj(GZIP)

    def on_record(record: Record) -> None:
        try:
            data = unzip.decompress(b64decode(record["block"]))
        except ValueError, zlib.error:
            raise damaged_reply(script) from None
        on_reply(data)

    conn.run(
        script,
        parameters,
        deadline=WORK_SECONDS,
        libraries=libraries,
        payload=compress(request),
        on_record=on_record,
    )
    if not unzip.eof:
        raise damaged_reply(script)


def damaged_reply(script: str) -> ConnectionLost:
    return ConnectionLost(
        f"The reply to '{script}' arrived damaged, or the image changed while it was being read. "
        "Try again."
    )


def compress(parts: Iterable[bytes]) -> Iterator[bytes]:
    gzip = zlib.compressobj(1, wbits=GZIP)
    yield from map(gzip.compress, parts)
    yield gzip.flush()


def pack_count(count: int) -> bytes:
    return struct.pack("<i", count)


def pack_name(name: str) -> bytes:
    return _pack_bytes(name.encode("utf-16-le", "surrogatepass"))


def pack_loads(loads: Loads, hive_files: Mapping[str, str]) -> Iterator[bytes]:
    yield pack_count(len(loads))
    for area, new_names in loads.items():
        if area not in hive_files:
            raise ScriptFailed(f"{area!r} is no hive that the portal writes. Plan again.")
        yield pack_name(area) + pack_name(hive_files[area]) + pack_count(len(new_names))
        yield from (pack_name(path) + pack_name(name) for path, name in new_names.items())


def pack_plan(
    operations: Sequence[Operation],
    hive_files: Mapping[str, str],
    content: Content,
    healing: Loads | None = None,
) -> Iterator[bytes]:
    """The hives that are written or healed, the operations, and the contents that these need."""
    areas = sorted({operation.address.area for operation in operations} - {VOLUME})
    yield from pack_loads({**{area: {} for area in areas}, **(healing or {})}, hive_files)
    yield pack_count(len(operations))
    yield from map(_pack_operation, operations)
    for file in filter(None, map(_file_written, operations)):
        for block in content(file.sha256) if file.size else ():
            for start in range(0, len(block), BLOCK_BYTES):
                yield _pack_bytes(block[start : start + BLOCK_BYTES])
        yield _pack_bytes(b"")


def _file_written(operation: Operation) -> FileState | None:
    """The file after the operation, if it has new contents."""
    before, after = operation.before, operation.after
    if not isinstance(after, FileState) or after.is_folder or not after.sha256:
        return None
    return None if isinstance(before, FileState) and before.sha256 == after.sha256 else after


def _pack_operation(operation: Operation) -> bytes:
    address = operation.address
    label = address.area + address.path
    if address.name is not None:
        label += f", value '{show_name(address)}'"
    return b"".join(
        [
            bytes([KINDS.index(operation.kind)]),
            *map(pack_name, (label, address.area, address.path, address.name or "")),
            bytes([_file_written(operation) is not None]),
            _pack_state(operation.before),
            _pack_state(operation.after),
        ]
    )


def _pack_state(state: State | None) -> bytes:
    match state:
        case None:
            return b"\0"
        case ValueState():
            return struct.pack("<?I", True, state.type) + _pack_bytes(state.data)
        case KeyState():
            head = struct.pack("??", True, state.is_link) + _pack_bytes(state.class_name)
        case FileState():
            numbers = state.attributes, state.size, state.modified, state.links
            head = struct.pack("<?Iqqi", True, *numbers)
            head += pack_name(state.sha256) + pack_name(state.streams)
        case _:
            head = b"\1"
    return head + _pack_bytes(state.security)


def _pack_bytes(data: bytes) -> bytes:
    return pack_count(len(data)) + data
