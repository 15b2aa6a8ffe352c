"""What the processes of one server share: its volumes and its loaded hives."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lab.farm import Lab
from lab.regf import Hive
from lab.win32.volume import Volume


@dataclass
class LoadedHive:
    hive: Hive
    file: Path
    open_keys: int = 0
    is_saved: bool = False  # loading is itself a write


class Machine:
    def __init__(self, lab: Lab, server: str) -> None:
        self.lab, self.server = lab, server
        self.lock = threading.Lock()  # one call at a time
        self.calls: Counter[str] = Counter()
        home = lab.server_folder(server)
        self.own_disk = Volume(home, home / "ntfs.json")
        # A server outlives the lab's process, and so does what it has loaded.
        self.hives = {
            name: LoadedHive(Hive.load(file) if file.exists() else Hive.create(), file)
            for name, file in loaded_hives(lab, server).items()
        }

    def load(self, name: str, hive: Hive, file: Path) -> None:
        self.hives[name] = LoadedHive(hive, file)
        _loads(self.lab, self.server).mkdir(exist_ok=True)
        (_loads(self.lab, self.server) / name).symlink_to(file)

    def unload(self, name: str) -> None:
        del self.hives[name]
        (_loads(self.lab, self.server) / name).unlink()

    def can_write(self, file: Path) -> bool:
        trees = [mount.tree for mount in self.lab.mounts(self.server) if not mount.read_only]
        return any(file.is_relative_to(tree) for tree in (self.own_disk.tree, *trees))


def machine(lab: Lab, server: str) -> Machine:
    with _creating:
        return _machine(lab.folder, server)


def loaded_hives(lab: Lab, server: str) -> dict[str, Path]:
    """The files loaded under HKEY_LOCAL_MACHINE, by key name in upper case."""
    return {link.name: link.readlink() for link in _loads(lab, server).glob("*")}


_creating = threading.Lock()


@cache
def _machine(folder: Path, server: str) -> Machine:
    return Machine(Lab(folder), server)


def _loads(lab: Lab, server: str) -> Path:
    return lab.server_folder(server) / "loaded"
