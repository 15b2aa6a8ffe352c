"""A snapshot as plain code sees it. The caller supplies the storage."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

HIVE_FILES = {
    "SYSTEM": r"\Windows\System32\config\SYSTEM",
    "SOFTWARE": r"\Windows\System32\config\SOFTWARE",
    "DEFAULT": r"\Windows\System32\config\DEFAULT",
    "COMPONENTS": r"\Windows\System32\config\COMPONENTS",
    "DRIVERS": r"\Windows\System32\config\DRIVERS",
    "NTUSER": r"\Users\Default\NTUSER.DAT",
}


class Stored(Protocol):
    """Stored bytes, readable by range."""

    @property
    def id(self) -> bytes:
        """Equal ids mean equal bytes."""

    @property
    def size(self) -> int: ...

    def read(self, offset: int = 0, size: int | None = None) -> bytes: ...

    def chunks(self) -> Iterator[bytes]:
        """All of it, in order, without holding all of it."""


class Contents(Protocol):
    """File contents by SHA-256, shared by all snapshots."""

    @property
    def naming_key(self) -> bytes:
        """Keys each id that is made from an image's data, so that none confirms a guess."""

    def find(self, sha256s: Iterable[str]) -> Mapping[str, Stored]:
        """Those that were kept. A call is a round trip, so ask for many at once."""

    def read_each(self, found: Sequence[Stored]) -> Iterator[bytes]:
        """Of what `find` gave, in order, in few round trips."""


@dataclass(frozen=True)
class Image:
    hives: Mapping[str, Stored]  # by name in HIVE_FILES, where present; logs already applied
    files: Stored  # a file list (portal.formats.filelist), with hashes
    contents: Contents
