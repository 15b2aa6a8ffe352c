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


def entries(listing: bytes) -> Iterable[Entry]:
    return map(parse, split(listing)[1])


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "|" in text else text
