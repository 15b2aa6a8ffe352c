"""A small Windows image in a farm of a test's own, and ways to see what a script left behind."""

import hashlib
import time
from itertools import count

from lab.site.windows import Windows, make_windows
from lab.win32.machine import loaded_hives

_tokens = count(1)


class ImageFarm:
    """Version 0 holds Windows. Edit it, then call `maintenance` for a version to write."""

    def __init__(self, farm):
        self.farm, self.lab = farm, farm.lab
        self.token = f"job-{next(_tokens)}"
        self.logs, self.fractions = [], []
        self.conn = farm.connect(on_log=self.logs.append, on_progress=self.fractions.append)
        self.scratch = self.lab.server_folder(farm.server) / "ProgramData" / "PvsPortal"
        make_windows(self.tree(0), self.sidecar(0))

    def tree(self, number):
        return self.lab.tree(self.farm.vdisk, number)

    def sidecar(self, number):
        return self.lab.sidecar(self.farm.vdisk, number)

    def edit(self, number=0):
        return Windows(self.tree(number), self.sidecar(number))

    def maintenance(self):
        return self.farm.add_version("maintenance")

    def fingerprint(self, number):
        paths = [*self.tree(number).rglob("*"), self.sidecar(number)]
        return {
            path: (path.lstat().st_mtime_ns, path.is_file() and sha256(path.read_bytes()))
            for path in paths
            if path.exists()
        }

    def mounts(self):
        return self.lab.mounts(self.farm.server)

    def loaded(self):
        return loaded_hives(self.lab, self.farm.server)

    def is_tidy(self):
        return not (self.mounts() or self.loaded() or (self.scratch / self.token).exists())

    def commands(self):
        return len(self.farm.events("command"))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)
