"""An NTFS volume, as a folder and a sidecar file for what Linux cannot keep."""

import json
import os
import stat
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.farm.folder import write_privately
from lab.regf.names import fold
from lab.security import FILE_RIGHTS, descriptor, inherit

READ_ONLY, FOLDER, ARCHIVE, NORMAL, REPARSE_POINT = 0x1, 0x10, 0x20, 0x80, 0x400
KINDS = {stat.S_IFDIR: FOLDER, stat.S_IFLNK: FOLDER | REPARSE_POINT}
ROOT_SECURITY = "O:BAG:SYD:PAI(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1200a9;;;BU)"


class Volume:
    """Paths look like \\Windows\\win.ini, in any case.

    Whatever the sidecar does not name, such as a file that an outsider added, inherits its
    permissions and has plain attributes. A symbolic link appears as a junction.
    """

    def __init__(self, tree: Path, sidecar: Path) -> None:
        self.tree = tree
        self._sidecar = sidecar
        self._records: dict[str, dict[str, Any]] = (
            json.loads(sidecar.read_bytes()) if sidecar.exists() else {}
        )
        self._is_saved = True
        self._spellings: dict[str, dict[str, str]] = {}  # by folder, then by folded name
        self._folder_security: dict[str, bytes] = {}

    def set_security(self, path: str, descriptor: bytes) -> None:
        self._set(path, "security", b64encode(descriptor).decode())
        self._folder_security.clear()

    def set_attributes(self, path: str, attributes: int) -> None:
        self._set(path, "attributes", attributes & ~(FOLDER | NORMAL | REPARSE_POINT))

    def set_streams(self, path: str, names: list[str]) -> None:
        """Give a file alternate data streams, which are empty."""
        self._set(path, "streams", names)

    def forget(self, path: str) -> None:
        if self._records.pop(_key(path), None):
            self._is_saved = False
            self._folder_security.clear()

    def save(self) -> None:
        if not self._is_saved:
            self._sidecar.parent.mkdir(parents=True, exist_ok=True)
            write_privately(self._sidecar, json.dumps(self._records).encode())
            self._is_saved = True

    def security(self, path: str, is_folder: bool) -> bytes:
        return self._security(_key(path), is_folder)

    def attributes(self, path: str, mode: int) -> int:
        kind = KINDS.get(stat.S_IFMT(mode), 0)
        recorded: int = self._records.get(_key(path), {}).get("attributes", 0 if kind else ARCHIVE)
        return recorded | kind or NORMAL

    def streams(self, path: str) -> list[str]:
        names: list[str] = self._records.get(_key(path), {}).get("streams", [])
        return names

    def locate(self, folder: str, name: str) -> str:
        """Where on disk a name in a folder is, in whatever case, or else where it would go."""
        exact = f"{folder}/{os.fsdecode(name.encode(errors='surrogatepass'))}"
        if os.path.lexists(exact):
            return exact
        if folder not in self._spellings:
            self._spellings[folder] = {fold(n): place for n, place in children(folder).items()}
        spellings = self._spellings[folder]
        if not os.path.lexists(spellings.get(fold(name), "")):
            spellings[fold(name)] = exact
        return spellings[fold(name)]

    def _security(self, key: str, is_folder: bool) -> bytes:
        if recorded := self._records.get(key, {}).get("security"):
            return b64decode(recorded)
        if not key:
            return descriptor(ROOT_SECURITY)
        parent = key.rpartition("\\")[0]
        if parent not in self._folder_security:
            self._folder_security[parent] = self._security(parent, True)
        return inherit(self._folder_security[parent], is_folder, FILE_RIGHTS)

    def _set(self, path: str, field: str, value: object) -> None:
        self._records.setdefault(_key(path), {})[field] = value
        self._is_saved = False


def children(folder: str) -> dict[str, str]:
    """Each name in a folder as Windows would have it, with its place on disk."""
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            with suppress(UnicodeDecodeError):
                name = os.fsencode(name).decode(errors="surrogatepass")
            found[name] = entry.path
    return found


def _key(path: str) -> str:
    return fold(path.replace("/", "\\").strip("\\"))
