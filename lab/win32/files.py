"""The file calls, on a version's folder."""

import os
import shutil
import stat
import struct
import tempfile
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from lab.regf.names import wide
from lab.security import FILE_RIGHTS
from lab.win32.places import Place, resolve
from lab.win32.process import BACKUP, DELETE, RESTORE, SYSTEM_SECURITY, Handle, Process
from lab.win32.status import Refused, Status, require
from lab.win32.volume import ARCHIVE, FOLDER, READ_ONLY, REPARSE_POINT, children

READ_DATA, WRITE_DATA, ADD_FOLDER, READ_ATTRIBUTES, WRITE_ATTRIBUTES = 0x1, 0x2, 0x4, 0x80, 0x100
ANY_WRITE = 0xD0116
GRANTED_BY = {BACKUP: 0x1200A9 | SYSTEM_SECURITY, RESTORE: 0x1F0116 | SYSTEM_SECURITY}
OPEN, CREATE = 1, 2
AS_FOLDER, FOR_BACKUP, OPEN_REPARSE_POINT = 0x1, 0x4000, 0x200000
NAMES, BASIC, STANDARD, DISPOSITION, END_OF_FILE, STREAMS = 1, 4, 5, 13, 20, 22
GET_REPARSE_POINT, MOUNT_POINT_TAG = 0x900A8, 0xA0000003
SETTABLE_ATTRIBUTES = 0x3127
EPOCH = 116444736000000000  # 1970 as a FILETIME


@dataclass
class FileHandle(Handle):
    place: Place
    mode: int
    unlisted: deque[tuple[str, str]] = field(default_factory=deque)
    has_changed: bool = False
    is_doomed: bool = False

    @property
    def attributes(self) -> int:
        return self.place.volume.attributes(self.place.path, self.mode)

    @property
    def is_folder(self) -> bool:
        return not stat.S_ISREG(self.mode)

    def own_file(self) -> Path:
        """Its file on disk, parted from any hard link, which might be another version's."""
        file = Path(self.place.disk)
        if stat.S_ISREG(self.mode) and file.stat().st_nlink > 1:
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as copy:
                Path(shutil.copy2(file, copy.name)).replace(file)
        return file

    def read_security(self) -> bytes:
        return self.place.volume.security(self.place.path, self.is_folder)

    def write_security(self, descriptor: bytes) -> None:
        volume, path = self.place.volume, self.place.path
        if stat.S_ISDIR(self.mode):
            # Children keep what they had inherited.
            for name, disk in children(self.place.disk).items():
                child, is_folder = f"{path}\\{name}", not stat.S_ISREG(os.lstat(disk).st_mode)
                volume.set_security(child, volume.security(child, is_folder))
        volume.set_security(path, descriptor)
        self.has_changed = True

    def close(self) -> None:
        volume, path, file = self.place.volume, self.place.path, Path(self.place.disk)
        if self.is_doomed:
            (file.rmdir if stat.S_ISDIR(self.mode) else file.unlink)()
            volume.forget(path)
        elif self.has_changed and not self.is_folder:
            volume.set_attributes(path, self.attributes | ARCHIVE)


def create_file(
    process: Process,
    root: int,
    name: str,
    access: int,
    disposition: int,
    options: int,
    security: bytes,
) -> int:
    parent = process.handle(root, FileHandle) if root else None
    place = parent.place.child(name) if parent else resolve(process, name)
    by_privilege = 0
    for privilege in process.privileges if options & FOR_BACKUP else ():
        by_privilege |= GRANTED_BY.get(privilege, 0)
    if disposition == CREATE and parent:
        require(place.status() is None, Status.NAME_COLLISION)
        _check(process, parent, ADD_FOLDER if options & AS_FOLDER else WRITE_DATA, by_privilege)
        return process.open(_create(process, place, access, bool(options & AS_FOLDER), security))
    require(disposition == OPEN, Status.INVALID_PARAMETER)
    status = place.status()
    if status is None:
        raise Refused(Status.NAME_NOT_FOUND)
    handle = FileHandle(access, place, status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        require(options & OPEN_REPARSE_POINT, Status.LINK_NOT_FOLLOWED)
    _check(process, handle, access, by_privilege)
    if access & (READ_DATA | WRITE_DATA | DELETE) and not handle.is_folder:
        loaded = {str(hive.file) for hive in process.machine.hives.values()}
        require(place.disk not in loaded, Status.SHARING_VIOLATION)
        require(not (access & WRITE_DATA and handle.attributes & READ_ONLY), Status.ACCESS_DENIED)
    return process.open(handle)


def query_directory(process: Process, number: int, kind: int, room: int, restart: int) -> bytes:
    handle = process.handle(number, FileHandle, READ_DATA)
    require(kind == NAMES and stat.S_ISDIR(handle.mode), Status.INVALID_PARAMETER)
    place = handle.place
    if restart:
        dots = {".": place.disk, "..": place.disk} if place.path else {}
        handle.unlisted = deque((dots | children(place.disk)).items())
    require(handle.unlisted, Status.NO_MORE_FILES)
    records = []
    while handle.unlisted and (room := room - 72 - len(wide(handle.unlisted[0][0]))) >= 0:
        name, disk = handle.unlisted.popleft()
        attributes = place.volume.attributes(f"{place.path}\\{name}", os.lstat(disk).st_mode)
        records.append(struct.pack("<52xII", attributes, len(wide(name))) + wide(name))
    return _linked(records)


def query_information(process: Process, number: int, kind: int) -> bytes:
    handle = process.handle(number, FileHandle, READ_ATTRIBUTES)
    if kind == STREAMS:
        names = [""] * (not handle.is_folder) + handle.place.volume.streams(handle.place.path)
        spelt = (wide(f":{name}:$DATA") for name in names)
        return _linked([struct.pack("<I16x", len(name)) + name for name in spelt])
    status = os.lstat(handle.place.disk)
    if kind == BASIC:
        return struct.pack("<4qI4x", *[status.st_mtime_ns // 100 + EPOCH] * 4, handle.attributes)
    require(kind == STANDARD, Status.INVALID_INFO_CLASS)
    size, links = (0, 1) if handle.is_folder else (status.st_size, status.st_nlink)
    return struct.pack("<qqI??2x", size, size, links, handle.is_doomed, handle.is_folder)


def set_information(process: Process, number: int, kind: int, data: bytes) -> None:
    if kind == BASIC:
        _set_basic(process.handle(number, FileHandle, WRITE_ATTRIBUTES), data)
    elif kind == END_OF_FILE:
        os.truncate(_writable(process, number), int.from_bytes(data, "little"))
    elif kind == DISPOSITION:
        handle = process.handle(number, FileHandle, DELETE)
        require(handle.place.path and not handle.attributes & READ_ONLY, Status.CANNOT_DELETE)
        if stat.S_ISDIR(handle.mode):
            require(not children(handle.place.disk), Status.FOLDER_NOT_EMPTY)
        handle.is_doomed = bool(data[0])
    else:
        raise Refused(Status.INVALID_INFO_CLASS)


def control(process: Process, number: int, code: int) -> bytes:
    handle = process.handle(number, FileHandle)
    require(code == GET_REPARSE_POINT, Status.INVALID_PARAMETER)
    require(handle.attributes & REPARSE_POINT, Status.NOT_A_REPARSE_POINT)
    shown = wide(str(Path(handle.place.disk).readlink()).replace("/", "\\"))
    target = wide("\\??\\") + shown
    body = struct.pack("<4H", 0, len(target), len(target) + 2, len(shown))
    body += target + b"\0\0" + shown + b"\0\0"
    return struct.pack("<IH2x", MOUNT_POINT_TAG, len(body)) + body


def read_file(process: Process, number: int, offset: int, length: int) -> bytes:
    handle = process.handle(number, FileHandle, READ_DATA)
    require(not handle.is_folder, Status.IS_A_FOLDER)
    with Path(handle.place.disk).open("rb", buffering=0) as file:
        data = os.pread(file.fileno(), length, offset)
    require(data, Status.END_OF_FILE)
    return data


def write_file(process: Process, number: int, offset: int, data: bytes) -> None:
    with _writable(process, number).open("r+b") as file:
        file.seek(offset)
        file.write(data)


def flush_buffers(process: Process, number: int) -> None:
    process.handle(number, FileHandle, WRITE_DATA).place.volume.save()


def _check(process: Process, handle: FileHandle, access: int, by_privilege: int) -> None:
    require(not (access & ANY_WRITE and handle.place.is_read_only), Status.WRITE_PROTECTED)
    if rest := access & ~by_privilege:
        process.check_access(handle.read_security(), rest, FILE_RIGHTS)


def _create(
    process: Process, place: Place, access: int, is_folder: bool, security: bytes
) -> FileHandle:
    file = Path(place.disk)
    require(process.machine.can_write(file), Status.WRITE_PROTECTED)
    (file.mkdir if is_folder else file.touch)(exist_ok=False)
    place.volume.forget(place.path)
    if security:
        place.volume.set_security(place.path, security)
    return FileHandle(access, place, stat.S_IFDIR if is_folder else stat.S_IFREG)


def _writable(process: Process, number: int) -> Path:
    handle = process.handle(number, FileHandle, WRITE_DATA)
    require(not handle.is_folder, Status.IS_A_FOLDER)
    handle.has_changed = True
    return handle.own_file()


def _set_basic(handle: FileHandle, data: bytes) -> None:
    modified, attributes = struct.unpack("<16xq8xI4x", data)
    require(handle.is_folder or not attributes & FOLDER, Status.INVALID_PARAMETER)
    if attributes:
        kept = handle.attributes & ~SETTABLE_ATTRIBUTES
        handle.place.volume.set_attributes(
            handle.place.path, kept | attributes & SETTABLE_ATTRIBUTES
        )
    if modified:
        os.utime(handle.own_file(), ns=((modified - EPOCH) * 100,) * 2, follow_symlinks=False)


def _linked(records: list[bytes]) -> bytes:
    """Each record after the distance to the next, which is aligned to eight bytes."""
    padded = [record + bytes(-(4 + len(record)) % 8) for record in records[:-1]]
    chain = [struct.pack("<I", 4 + len(record)) + record for record in padded]
    return b"".join(chain + [bytes(4) + record for record in records[-1:]])
