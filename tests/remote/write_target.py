"""A maintenance version to write to, and short ways to spell operations."""

import random

from lab.regf import Hive
from lab.security import descriptor
from lab.site.windows.editor import hive_path
from lab.win32.volume import Volume
from portal.changes.model import (
    VOLUME,
    Address,
    FileState,
    Kind,
    PermissionState,
    ValueState,
)
from portal.plans.model import Operation
from tests.lab.regf_reading import libregf_contents
from tests.remote.image_farm import ImageFarm, sha256
from workers.remote import writing

OPEN_SDDL = "O:BAG:SYD:PAI(A;OICI;GA;;;BU)"
LOCKED_SDDL = "O:SYG:SYD:PAI(D;OICI;GA;;;WD)S:AI(AU;FA;GA;;;WD)"
OPEN, LOCKED = descriptor(OPEN_SDDL), descriptor(LOCKED_SDDL)
ONE, TWO = ValueState(4, b"\1\0\0\0"), ValueState(4, b"\2\0\0\0")
MODIFIED = 116444736012345678
LARGE = random.Random(4).randbytes(6 * 2**20)
CONTENTS = {sha256(data): data for data in (b"old", b"new", LARGE)}


def key(path, before, after):
    return Operation(Kind.KEY, Address("SOFTWARE", path), before, after)


def value(path, name, before, after, area="SOFTWARE"):
    return Operation(Kind.VALUE, Address(area, path, name), before, after)


def file(path, before, after):
    return Operation(Kind.FILE, Address(VOLUME, path), before, after)


def permission(area, path, before, after):
    states = PermissionState(before), PermissionState(after)
    return Operation(Kind.PERMISSION, Address(area, path), *states)


def holding(data, attributes=0x20, security=OPEN):
    return FileState(attributes, len(data), MODIFIED, sha256(data), security)


FOLDER = FileState(0x10, 0, MODIFIED, "", OPEN)
OLD, NEW = holding(b"old"), holding(b"new")
MARK = value(r"\App", "mark", None, ONE)


def content(digest):
    yield b""
    yield CONTENTS[digest][:2]
    yield CONTENTS[digest][2:]


class Target(ImageFarm):
    """Version 1 is in maintenance, and has a key and a folder named App."""

    def __init__(self, farm, outside):
        super().__init__(farm)
        with self.edit() as windows:
            windows.set(r"SOFTWARE\App", {"count": 1}, OPEN_SDDL)
            windows.set(r"SOFTWARE\App\Child", {}, OPEN_SDDL)
            windows.link_key(r"SOFTWARE\App\Link", r"\REGISTRY\MACHINE\SOFTWARE\App")
            for name in ("old.txt", "other.txt", "linked.txt"):
                windows.write(rf"\App\{name}", b"old")
                windows.protect(rf"\App\{name}", OPEN_SDDL)
            windows.write(r"\App\inherits.txt", b"old")
            windows.protect(r"\App", OPEN_SDDL)
            windows.link_file(r"\App\twin.txt", r"\App\linked.txt")
            windows.path(r"\junction").symlink_to(outside)
        self.ref = self.maintenance()

    def apply(self, *operations, content=content):
        writing.apply(self.conn, self.ref, self.token, operations, content)

    def path(self, path):
        return self.edit(1).path(path)

    def registry(self, hive="SOFTWARE"):
        return libregf_contents(self.path(hive_path(hive)).read_bytes())

    def key(self, path):
        return Hive(self.path(hive_path("SOFTWARE")).read_bytes()).key(path)

    def volume(self):
        return Volume(self.tree(1), self.sidecar(1))

    def describe(self, path):
        found = self.path(path)
        return (
            found.read_bytes() if found.is_file() else None,
            self.volume().attributes(path, found.stat().st_mode),
            self.volume().security(path, found.is_dir()),
        )
