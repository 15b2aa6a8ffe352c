"""Reads the first bytes of many files in a mounted image."""

import struct
from collections import deque
from collections.abc import Callable, Mapping

from workers.remote.transport import Connection
from workers.remote.wire import damaged_reply, exchange, pack_count, pack_name


def read_samples(
    conn: Connection, token: str, sizes: Mapping[str, int], on_sample: Callable[[str, bytes], None]
) -> None:
    """`sizes` is by path. Each is above 0, and at most the size of its file."""
    if not sizes:
        return
    missing = deque(sizes.items())
    received = bytearray()

    def on_reply(data: bytes) -> None:
        received.extend(data)
        while missing and len(received) >= missing[0][1]:
            path, size = missing.popleft()
            on_sample(path, bytes(received[:size]))
            del received[:size]

    ranges = [pack_name(path) + struct.pack("<qq", 0, size) for path, size in missing]
    exchange(conn, "image/download", {"token": token}, [pack_count(len(ranges)), *ranges], on_reply)
    if missing or received:
        raise damaged_reply("image/download")
