"""The file contents that planning reads and makes."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256

from portal.changes.image import Contents, Stored
from portal.changes.model import FileState
from portal.plans.model import Cleared
from portal.plans.search import Found, Search

LARGEST_TEXT = 32 * 1024 * 1024
"""A larger file is searched, but never rewritten or merged."""
SMALL = 64 * 1024
_READ_WHOLE = 4 * 1024 * 1024
_HELD_BYTES = 128 * 1024 * 1024  # of small files, which several checks read in turn


class Library:
    def __init__(self, contents: Contents, search: Search) -> None:
        self.search, self.naming_key = search, contents.naming_key
        self.made: dict[str, bytes] = {sha256(b"").hexdigest(): b""}
        self._contents = contents
        self._stored: dict[str, Stored | None] = {"": None}
        self._found: dict[str, Found] = {}
        self._held: dict[str, bytes] = {}
        self._room = _HELD_BYTES

    def fetch(self, sha256s: Iterable[str]) -> None:
        """Look up many in one round trip."""
        if wanted := {wanted for wanted in sha256s if wanted not in self._stored}:
            self._stored |= dict.fromkeys(wanted) | dict(self._contents.find(wanted))

    def trust(self, cleared: Cleared) -> None:
        """Spares reading those contents again, unless something else is sought now."""
        if self.search.texts <= set(cleared.texts):
            self._found |= dict.fromkeys(cleared.sha256s, Found([], False))

    def has(self, file: FileState) -> bool:
        return file.sha256 in self.made or self._find(file) is not None

    def read(self, file: FileState) -> bytes | None:
        """None if the contents were not kept, or are too large to hold."""
        if file.sha256 in self.made:
            return self.made[file.sha256]
        if file.sha256 in self._held:
            return self._held[file.sha256]
        stored = self._find(file)
        if stored is None or stored.size > LARGEST_TEXT:
            return None
        return self._hold(file.sha256, stored.read())

    def search_ahead(self, files: Iterable[FileState]) -> None:
        """Spares `found_in` a round trip for each small file."""
        wanted = {
            file.sha256: stored
            for file in (files if self.search else ())
            if file.sha256 not in self._found and (stored := self._find(file))
            if stored.size <= _READ_WHOLE
        }
        for name, data in zip(wanted, self._contents.read_each([*wanted.values()]), strict=True):
            self._found[name] = self.search.in_bytes(self._hold(name, data))

    def found_in(self, file: FileState) -> Found:
        if file.sha256 not in self._found:
            self._found[file.sha256] = self._search(file)
        return self._found[file.sha256]

    def with_contents(self, file: FileState, data: bytes) -> FileState:
        digest = sha256(data).hexdigest()
        if digest == file.sha256:
            return file
        self.made[digest] = data
        return replace(file, size=len(data), sha256=digest)

    def _hold(self, name: str, data: bytes) -> bytes:
        if len(data) <= min(SMALL, self._room):
            self._held[name] = data
            self._room -= len(data)
        return data

    def _search(self, file: FileState) -> Found:
        if not self.search or not self.has(file):
            return Found([], False)
        stored = None if file.sha256 in self.made or file.size <= SMALL else self._find(file)
        if stored:
            return self.search.in_chunks(stored.chunks())
        return self.search.in_bytes(self.read(file) or b"")

    def _find(self, file: FileState) -> Stored | None:
        self.fetch([file.sha256])
        return self._stored[file.sha256]
