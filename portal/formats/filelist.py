"""The list of a volume's files, as a server writes it and a snapshot stores it.

UTF-8 lines that end in LF, with fields apart by tabs. First come the security descriptors, in
order of id:

    #id  base64

Then the files and folders, the root first, each folder directly before its contents, and the
names within a folder in ordinal order of their upper case:

    path  attributes  size  modified  links  descriptor-id  error  streams  reparse  sha256

`error` is the Win32 code that stopped the server from reading the entry or listing the folder,
or 0. `reparse` is base64. The server leaves `sha256` empty. In `path` and `streams`, a control
character, a lone surrogate or a bar is written as a bar and four hex digits.
"""

import re
from base64 import b64decode
from collections.abc import Iterable
from typing import NamedTuple

_ESCAPE = re.compile(r"\|([0-9A-Fa-f]{4})")


class Entry(NamedTuple):
    path: str
    attributes: int
    size: int
    modified: int
    links: int
    descriptor: str
    error: int
    streams: str
    reparse: bytes
    sha256: str

    @property
    def is_folder(self) -> bool:
        return bool(self.attributes & 0x10)


def split(listing: bytes) -> tuple[dict[str, bytes], list[bytes]]:
    """The descriptors by id, and the entry lines, which are cheap to compare unparsed."""
    lines = listing.split(b"\n")[:-1]
    descriptors = {}
    for line in lines:
        if not line.startswith(b"#"):
            break
        identifier, encoded = line[1:].split(b"\t")
        descriptors[identifier.decode()] = b64decode(encoded)
    return descriptors, lines[len(descriptors) :]


def parse(line: bytes) -> Entry:
    path, attributes, size, modified, links, descriptor, error, streams, reparse, sha256 = (
        line.decode().split("\t")
    )
    return Entry(
        _unescape(path),
        int(attributes),
        int(size),
        int(modified),
        int(links),
        descriptor,
        int(error),
        _unescape(streams),
        b64decode(reparse) if reparse else b"",
        sha256,
    )


def path_of(line: bytes) -> str:
    return _unescape(line[: line.index(b"\t")].decode())


def entries(listing: bytes) -> Iterable[Entry]:
    return map(parse, split(listing)[1])


def unreadable(lines: Iterable[bytes]) -> list[Entry]:
    return [parse(line) for line in lines if line.split(b"\t", 7)[6] != b"0"]


def with_hash(line: bytes, sha256: str) -> bytes:
    return line + sha256.encode()


def with_error(line: bytes, error: int) -> bytes:
    fields = line.split(b"\t")
    fields[Entry._fields.index("error")] = b"%d" % error
    return b"\t".join(fields)


def by_unhashed_line(listing: bytes) -> dict[bytes, bytes]:
    """A snapshot's lines, each under the line that the server wrote for it."""
    return {line[: line.rindex(b"\t") + 1]: line for line in split(listing)[1]}


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "|" in text else text
