"""A hive in memory: created or loaded, edited through its keys, and saved."""

import struct
import time
from datetime import datetime
from functools import cached_property
from pathlib import Path

from lab.regf import layout, logs
from lab.regf.cells import Cells
from lab.regf.descriptors import Ring
from lab.regf.errors import LoadFailed
from lab.regf.heal import Healer, Repair
from lab.regf.key import Key
from lab.regf.layout import NONE, PAGE, dword
from lab.security import descriptor

MACHINE_ROOT = "O:BAG:SYD:PAI(A;CI;KR;;;BU)(A;CI;KA;;;BA)(A;CI;KA;;;SY)(A;CIIO;GA;;;CO)"


class Hive:
    def __init__(self, data: bytes, clock: datetime | None = None) -> None:
        """Take the bytes as they are, without logs or healing. `clock` dates every edit."""
        if not layout.is_sound(data):
            raise LoadFailed("The file is no registry hive, or its base block is damaged.")
        size = dword(data, layout.BINS_SIZE)
        if size % PAGE or PAGE + size > len(data):
            raise LoadFailed("The hive is shorter than its base block says.")
        self.clock = clock
        self.healed: list[Repair] = []
        self.cells = Cells(bytearray(data[PAGE : PAGE + size]), dword(data, layout.MINOR_VERSION))
        self.root = Key(self, dword(data, layout.ROOT))
        self._base = bytearray(data[:PAGE])
        self._slack = data[PAGE + size :]
        self._slack_start = size

    @classmethod
    def create(
        cls, security: bytes | None = None, minor_version: int = 5, clock: datetime | None = None
    ) -> Hive:
        base = struct.pack("<4s16x7I", b"regf", 1, minor_version, 0, 1, NONE, 0, 1)
        hive = cls(bytes(layout.stamped(base.ljust(PAGE, b"\0"), {})), clock)
        security = security or descriptor(MACHINE_ROOT)
        hive.root = Key.allocate(hive, "ROOT", NONE, layout.IS_ROOT, security)
        return hive

    @classmethod
    def load(cls, path: Path) -> Hive:
        """Load as Windows does: apply the logs beside the file, then repair by dropping."""
        hive = cls(logs.recover(path.read_bytes(), logs.beside(path)))
        hive.healed = Healer(hive.cells, hive.root.cell).heal()
        return hive

    @cached_property
    def ring(self) -> Ring:
        root = self.root.cell
        return Ring(self.cells, None if root == NONE else self.cells.get(root, layout.SECURITY))

    def now(self) -> bytes:
        return layout.filetime(self.clock.timestamp() if self.clock else time.time())

    def key(self, path: str) -> Key | None:
        """The key at a path under the root. Link keys are not followed."""
        key: Key | None = self.root
        for name in filter(None, path.split("\\")):
            key = key and key.subkey(name)
        return key

    def create_key(self, path: str) -> Key:
        """Open the key at a path, creating whatever is missing on the way."""
        key = self.root
        for name in filter(None, path.split("\\")):
            key = key.create_subkey(name)
        return key

    def flush(self) -> bytes:
        """The bytes of a clean file, under the next sequence number."""
        bins = self.cells.bins
        sequence = dword(self._base, layout.PRIMARY_SEQUENCE) + 1
        self._base[layout.SAVED] = self.now()
        self._base = layout.stamped(
            self._base,
            {
                layout.PRIMARY_SEQUENCE: sequence,
                layout.SECONDARY_SEQUENCE: sequence,
                layout.ROOT: self.root.cell,
                layout.BINS_SIZE: len(bins),
            },
        )
        # Windows leaves what lies after the last bin until new bins overwrite it.
        return b"".join((self._base, bins, self._slack[len(bins) - self._slack_start :]))

    def save(self, path: Path) -> None:
        replace_file(path, self.flush())

    def save_dirty(self, path: Path, log_format: logs.Format = "new") -> None:
        """Leave the edits only in logs beside the clean hive at `path`, as after a power cut."""
        primary, *journals = logs.interrupt(path.read_bytes(), self.flush(), log_format)
        for suffix, journal in zip((".LOG1", ".LOG2"), journals, strict=True):
            replace_file(path.with_name(path.name + suffix), journal)
        replace_file(path, primary)


def replace_file(path: Path, data: bytes) -> None:
    """Write by rename: no reader sees half a file, and other hard links stay as they were."""
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(data)
    partial.replace(path)
