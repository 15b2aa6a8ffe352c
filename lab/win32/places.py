"""Finds what a Windows path names. No name leads out of the volume that it starts in."""

import errno
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from lab.win32.process import Process
from lab.win32.status import Refused, Status, require
from lab.win32.volume import Volume

INVALID_NAME = re.compile(r'\A\.{0,2}\Z|[\x00-\x1f\\/:*?"<>|]')
NAMESPACE = re.compile(r"\A(\\\?\?\\|\\\\\?\\)")


@dataclass(frozen=True, slots=True)
class Place:
    volume: Volume
    is_read_only: bool
    path: str  # within the volume; empty for its root
    disk: str

    def child(self, name: str) -> Place:
        require(not INVALID_NAME.search(name), Status.NAME_INVALID)
        status = self.status()
        require(not (status and stat.S_ISLNK(status.st_mode)), Status.LINK_NOT_FOLLOWED)
        require(status and stat.S_ISDIR(status.st_mode), Status.PATH_NOT_FOUND)
        disk = self.volume.locate(self.disk, name)
        return Place(self.volume, self.is_read_only, f"{self.path}\\{name}", disk)

    def status(self) -> os.stat_result | None:
        try:
            return os.lstat(self.disk)
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:  # Linux counts bytes, and allows fewer
                raise Refused(Status.NAME_INVALID) from None
            raise


def resolve(process: Process, path: str) -> Place:
    """An absolute path, on a mounted image or in one of the server's own folders."""
    path = _plain(path)
    for root, place in _roots(process).items():
        if path.upper().startswith(root.upper()):
            for name in path[len(root) :].split("\\")[:-1]:
                place = place.child(name)
            return place
    raise Refused(Status.PATH_NOT_FOUND)


def _roots(process: Process) -> dict[str, Place]:
    lab, server, own_disk = process.machine.lab, process.machine.server, process.machine.own_disk
    roots = {_plain(str(own_disk.tree)): _root(own_disk, is_read_only=False)}
    for mount in lab.mounts(server):
        windows = _open(process, mount.tree, lab.sidecar(mount.vdisk, mount.number))
        roots |= {_plain(root): _root(windows, mount.read_only) for root in mount.roots}
        empty = own_disk.tree / "System Reserved"
        empty.mkdir(exist_ok=True)
        reserved = _open(process, empty, empty.with_suffix(".json"))
        roots |= {_plain(root): _root(reserved, is_read_only=True) for root in mount.reserved_roots}
    return roots


def _open(process: Process, tree: Path, sidecar: Path) -> Volume:
    if tree not in process.volumes:
        process.volumes[tree] = Volume(tree, sidecar)
    return process.volumes[tree]


def _root(volume: Volume, is_read_only: bool) -> Place:
    return Place(volume, is_read_only, "", str(volume.tree))


def _plain(path: str) -> str:
    """The server's own folders are spelt as Linux paths, to which scripts add backslashes."""
    return NAMESPACE.sub("", path).replace("/", "\\").rstrip("\\") + "\\"
