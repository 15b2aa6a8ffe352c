"""Edits to the registry and files of a Windows tree, as software inside it would make them."""

import os
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from lab.regf import Hive, Key, Value
from lab.regf.hive import replace_file
from lab.regf.names import wide
from lab.security import descriptor
from lab.win32.volume import Volume

REG_SZ, REG_EXPAND_SZ, REG_BINARY, REG_DWORD, REG_LINK, REG_MULTI_SZ, REG_QWORD = (
    1,
    2,
    3,
    4,
    6,
    7,
    11,
)

Data = str | int | bytes | list[str] | Value


def hive_path(name: str) -> str:
    return r"\Users\Default\NTUSER.DAT" if name == "NTUSER" else rf"\Windows\System32\config\{name}"


def typed(data: Data) -> Value:
    """Text becomes REG_SZ, a number REG_DWORD, bytes REG_BINARY and a list REG_MULTI_SZ."""
    match data:
        case Value():
            return data
        case str():
            return Value(REG_SZ, wide(data + "\0"))
        case int():
            return Value(REG_DWORD, data.to_bytes(4, "little"))
        case bytes():
            return Value(REG_BINARY, data)
        case list():
            return Value(REG_MULTI_SZ, wide("".join(f"{item}\0" for item in data) + "\0"))


def expandable(text: str) -> Value:
    return Value(REG_EXPAND_SZ, wide(text + "\0"))


def qword(number: int) -> Value:
    return Value(REG_QWORD, number.to_bytes(8, "little"))


class Windows:
    r"""A tree, open for editing. Hives are saved when the `with` block ends.

    Keys are named like `SOFTWARE\Vendor`, `NTUSER\Software` or `SYSTEM\CurrentControlSet\Control`,
    and files like `\Windows\win.ini`, in any case. File permissions are kept only in a `sidecar`.
    """

    def __init__(
        self, tree: Path, sidecar: Path | None = None, clock: datetime | None = None
    ) -> None:
        tree.mkdir(parents=True, exist_ok=True)
        self.tree = tree
        self.clock = clock or datetime.now(UTC)
        self._volume = Volume(tree, sidecar or tree.with_suffix(".json"))
        self._has_sidecar = sidecar is not None
        self._hives: dict[str, Hive] = {}
        self._touched: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            for name, hive in self._hives.items():
                self.write(hive_path(name), hive.flush())
            if self._has_sidecar:
                self._volume.save()
            self._date_folders()

    def hive(self, name: str) -> Hive:
        if name not in self._hives:
            self.add_hive(name, Hive.load(self.path(hive_path(name))))
        return self._hives[name]

    def add_hive(self, name: str, hive: Hive) -> None:
        hive.clock = self.clock
        self._hives[name] = hive

    def key(self, path: str) -> Key | None:
        hive, inner = self._locate(path)
        return hive.key(inner)

    def get(self, path: str, name: str) -> Value | None:
        key = self.key(path)
        return key.value(name) if key else None

    def text(self, path: str, name: str) -> str:
        """The text of a string value; empty if there is none."""
        value = self.get(path, name)
        return value.data.decode("utf-16-le").rstrip("\0") if value else ""

    def set(self, path: str, values: Mapping[str, Data] | None = None, sddl: str = "") -> Key:
        """Create a key if need be, and set these values and permissions."""
        hive, inner = self._locate(path)
        key = hive.create_key(inner)
        if sddl:
            key.security = descriptor(sddl)
        for name, data in (values or {}).items():
            key.set_value(name, *typed(data))
        return key

    def link_key(self, path: str, target: str) -> None:
        parent, _, name = path.rpartition("\\")
        link = self.set(parent).create_subkey(name, link=True)
        link.set_value("SymbolicLinkValue", REG_LINK, wide(target))

    def delete_key(self, path: str) -> None:
        parent, _, name = path.rpartition("\\")
        self._existing(parent).delete_subkey(name)

    def delete_value(self, path: str, name: str) -> None:
        self._existing(path).delete_value(name)

    def path(self, path: str) -> Path:
        """Where a Windows path lies in the tree. It need not exist."""
        found = str(self.tree)
        for name in filter(None, path.split("\\")):
            found = self._volume.locate(found, name) if Path(found).is_dir() else f"{found}/{name}"
        return Path(found)

    def write(self, path: str, contents: bytes | str) -> None:
        """Add a file, or replace it by rename. Text is stored as UTF-8 with CR LF line ends."""
        if isinstance(contents, str):
            contents = contents.replace("\n", "\r\n").encode()
        file = self._prepare(path)
        replace_file(file, contents)
        self._date(file)

    def link_file(self, path: str, existing: str) -> None:
        """Make `path` a hard link, in place of any file there."""
        file = self._prepare(path)
        file.unlink(missing_ok=True)
        file.hardlink_to(self.path(existing))

    def delete(self, path: str) -> None:
        """Delete a file, or a folder with all that it holds."""
        found = self._prepare(path)
        self._volume.forget(path)
        if found.is_dir():
            shutil.rmtree(found)
        else:
            found.unlink()

    def protect(self, path: str, sddl: str) -> None:
        """Set the permissions of a file or folder."""
        self._volume.set_security(path, descriptor(sddl))

    def _locate(self, path: str) -> tuple[Hive, str]:
        name, _, inner = path.partition("\\")
        hive = self.hive(name)
        if inner.startswith("CurrentControlSet") and (
            current := self.get(r"SYSTEM\Select", "Current")
        ):
            inner = inner.replace("CurrentControlSet", f"ControlSet{current.data[0]:03}", 1)
        return hive, inner

    def _existing(self, path: str) -> Key:
        key = self.key(path)
        if key is None:
            raise KeyError(path)
        return key

    def _prepare(self, path: str) -> Path:
        """The place of a file that is about to change, in a folder that exists."""
        file = self.path(path)
        if not file.parent.exists():
            self._prepare(path.rpartition("\\")[0]).mkdir()
            file = self.path(path)
        self._touched.add(file.parent)
        return file

    def _date_folders(self) -> None:
        for folder in filter(Path.exists, self._touched):
            self._date(folder)

    def _date(self, path: Path) -> None:
        os.utime(path, (self.clock.timestamp(),) * 2)
