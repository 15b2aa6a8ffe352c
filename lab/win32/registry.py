"""The registry calls, on real hive files."""

import struct
from dataclasses import dataclass
from pathlib import Path

from lab.regf import Hive, Key, LoadFailed, Value
from lab.regf.names import fold, wide
from lab.security import KEY_RIGHTS
from lab.win32.machine import LoadedHive
from lab.win32.places import resolve
from lab.win32.process import BACKUP, DELETE, RESTORE, SYSTEM_SECURITY, Handle, Process
from lab.win32.status import Refused, Status, require

QUERY_VALUE, SET_VALUE, CREATE_SUBKEY, ENUMERATE_SUBKEYS = 0x1, 0x2, 0x4, 0x8
CREATE_LINK, BACKUP_RESTORE, OBJECT_OPEN_LINK = 0x2, 0x4, 0x100
CREATED_NEW, OPENED_EXISTING = 1, 2
BASIC_INFORMATION, FULL_INFORMATION, FLAGS_INFORMATION, VALUE_PARTIAL_INFORMATION = 0, 2, 5, 2
REG_LINK = 6
MACHINE_ROOT = "\\REGISTRY\\MACHINE\\"
GRANTED_BY = {BACKUP: 0x20019 | SYSTEM_SECURITY, RESTORE: 0xF0006 | SYSTEM_SECURITY}


@dataclass
class KeyHandle(Handle):
    loaded: LoadedHive
    parent: Key | None
    _key: Key | None

    def __post_init__(self) -> None:
        self.loaded.open_keys += 1

    @property
    def key(self) -> Key:
        if self._key is None:
            raise Refused(Status.KEY_DELETED)
        return self._key

    def edit(self) -> Key:
        self.loaded.is_saved = False
        return self.key

    def delete(self) -> None:
        if self.parent is None or self.key.subkeys():
            raise Refused(Status.CANNOT_DELETE)
        self.parent.delete_subkey(self.edit().name)
        self._key = None

    def rename(self, name: str) -> None:
        if self.parent is None or self.parent.subkey(name):
            raise Refused(Status.CANNOT_DELETE)
        self._key = self.parent.rename_subkey(self.edit().name, name)

    def read_security(self) -> bytes:
        return self.key.security

    def write_security(self, descriptor: bytes) -> None:
        self.edit().security = descriptor

    def close(self) -> None:
        self.loaded.open_keys -= 1


def load_key(process: Process, name: str, file: str) -> None:
    require({BACKUP, RESTORE} <= process.privileges, Status.PRIVILEGE_NOT_HELD)
    require(fold(name) not in process.machine.hives, Status.ACCESS_DENIED)
    path = Path(resolve(process, file).disk)
    require(process.machine.can_write(path), Status.WRITE_PROTECTED)
    require(not path.is_symlink(), Status.LINK_NOT_FOLLOWED)
    in_use = any(loaded.file == path for loaded in process.machine.hives.values())
    require(not in_use, Status.SHARING_VIOLATION)
    if not path.exists():
        Hive.create().save(path)
    try:
        process.machine.load(fold(name), Hive.load(path), path)
    except LoadFailed:
        raise Refused(Status.NOT_A_HIVE) from None
    for suffix in (".LOG1", ".LOG2"):
        log = resolve(process, file + suffix)
        if log.status() is None:
            Path(log.disk).touch()


def unload_key(process: Process, name: str) -> None:
    require({BACKUP, RESTORE} <= process.privileges, Status.PRIVILEGE_NOT_HELD)
    require(fold(name) in process.machine.hives, Status.INVALID_PARAMETER)
    loaded = process.machine.hives[fold(name)]
    require(not loaded.open_keys, Status.CANNOT_DELETE)
    # If its disk has been dismounted meanwhile, what was not flushed is lost.
    if process.machine.can_write(loaded.file):
        _save(loaded)
    process.machine.unload(fold(name))


def flush_key(process: Process, number: int) -> None:
    loaded = process.handle(number, KeyHandle).loaded
    require(process.machine.can_write(loaded.file), Status.REGISTRY_IO_FAILED)
    _save(loaded)


def open_key(
    process: Process, root: int, name: str, attributes: int, access: int, options: int
) -> int:
    if root:
        loaded, parent = _parent(process, root, name)
        key = parent.subkey(name)
        if key is None or parent.hides(name):
            raise Refused(Status.NAME_NOT_FOUND)
        require(not key.is_link or attributes & OBJECT_OPEN_LINK, Status.LINK_NOT_FOLLOWED)
        return process.open(KeyHandle(_grant(process, key, access, options), loaded, parent, key))
    found = process.machine.hives.get(fold(name).removeprefix(MACHINE_ROOT))
    if found is None:
        raise Refused(Status.NAME_NOT_FOUND)
    key = found.hive.root
    return process.open(KeyHandle(_grant(process, key, access, options), found, None, key))


def create_key(
    process: Process,
    root: int,
    name: str,
    attributes: int,
    access: int,
    class_name: str,
    options: int,
) -> tuple[int, bytes]:
    loaded, parent = _parent(process, root, name)
    disposition = OPENED_EXISTING
    if parent.subkey(name) is None:
        require(
            _grant(process, parent, CREATE_SUBKEY, options) & CREATE_SUBKEY, Status.ACCESS_DENIED
        )
        parent.create_subkey(name, link=bool(options & CREATE_LINK), class_name=wide(class_name))
        loaded.is_saved = False
        disposition = CREATED_NEW
    else:
        require(not options & CREATE_LINK, Status.NAME_COLLISION)
    return open_key(process, root, name, attributes, access, options), bytes([disposition])


def query_key(process: Process, number: int, kind: int) -> bytes:
    key = process.handle(number, KeyHandle, QUERY_VALUE).key
    if kind == FLAGS_INFORMATION:
        return struct.pack("<III", 0, 2 * key.is_link, 0)
    require(kind == FULL_INFORMATION, Status.INVALID_INFO_CLASS)
    class_name = key.class_name
    offset = 44 if class_name else 0xFFFFFFFF
    counts = len(key.subkeys()), len(key.value_cells)
    return struct.pack("<12xIII8xI8x", offset, len(class_name), *counts) + class_name


def enumerate_key(process: Process, number: int, index: int, kind: int) -> bytes:
    require(kind == BASIC_INFORMATION, Status.INVALID_INFO_CLASS)
    subkey = process.handle(number, KeyHandle, ENUMERATE_SUBKEYS).key.subkey_at(index)
    if subkey is None:
        raise Refused(Status.NO_MORE_ENTRIES)
    name = wide(subkey.name)
    return struct.pack("<12xI", len(name)) + name


def enumerate_value(process: Process, number: int, index: int, kind: int) -> bytes:
    require(kind == VALUE_PARTIAL_INFORMATION, Status.INVALID_INFO_CLASS)
    value = process.handle(number, KeyHandle, QUERY_VALUE).key.value_at(index)
    return _partial_information(value, Status.NO_MORE_ENTRIES)


def rename_key(process: Process, number: int, name: str) -> None:
    process.handle(number, KeyHandle, DELETE).rename(name)


def delete_key(process: Process, number: int) -> None:
    process.handle(number, KeyHandle, DELETE).delete()


def query_value(process: Process, number: int, name: str, kind: int) -> bytes:
    require(kind == VALUE_PARTIAL_INFORMATION, Status.INVALID_INFO_CLASS)
    value = process.handle(number, KeyHandle, QUERY_VALUE).key.value(name.rstrip("\0"))
    return _partial_information(value, Status.NAME_NOT_FOUND)


def set_value(process: Process, number: int, name: str, type: int, data: bytes) -> None:
    key = process.handle(number, KeyHandle, SET_VALUE).edit()
    if key.is_link:
        require((fold(name), type) == ("SYMBOLICLINKVALUE", REG_LINK), Status.ACCESS_DENIED)
    try:
        key.set_value(name.rstrip("\0"), type, data)
    except ValueError:
        raise Refused(Status.INVALID_PARAMETER) from None


def delete_value(process: Process, number: int, name: str) -> None:
    try:
        process.handle(number, KeyHandle, SET_VALUE).edit().delete_value(name.rstrip("\0"))
    except KeyError:
        raise Refused(Status.NAME_NOT_FOUND) from None


def _partial_information(value: Value | None, if_absent: Status) -> bytes:
    if value is None:
        raise Refused(if_absent)
    return struct.pack("<4xII", value.type, len(value.data)) + value.data


def _parent(process: Process, number: int, name: str) -> tuple[LoadedHive, Key]:
    handle = process.handle(number, KeyHandle)
    require(name and "\\" not in name, Status.NAME_INVALID)
    require(not handle.key.is_link, Status.LINK_NOT_FOLLOWED)
    return handle.loaded, handle.key


def _grant(process: Process, key: Key, access: int, options: int) -> int:
    """A backup open ignores both the key's permissions and the access asked for."""
    if not options & BACKUP_RESTORE:
        process.check_access(key.security, access, KEY_RIGHTS)
        return access
    granted = 0
    for privilege in process.privileges:
        granted |= GRANTED_BY.get(privilege, 0)
    require(granted, Status.ACCESS_DENIED)
    return granted


def _save(loaded: LoadedHive) -> None:
    if not loaded.is_saved:
        loaded.hive.save(loaded.file)
        loaded.is_saved = True
