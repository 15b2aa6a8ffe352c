"""The lab's data folder: the versions' trees, and the state that threads and processes share."""

import fcntl
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from lab.farm.state import Event, EventKind, State

STATE = TypeAdapter(State)
EVENT = TypeAdapter(Event)


def write_privately(path: Path, data: bytes) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
    draft.replace(path)


class LabFolder:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).absolute()
        self.private = self.folder / "lab"
        self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._state_file = self.private / "state.json"
        self.ca_file = self.private / "ca.pem"
        self._events_file = self.private / "events.jsonl"
        self._last_read = (b"", State())
        self._this_thread = threading.local()

    def read(self) -> State:
        """The state now. Other readers share it, so change it only through `edit`."""
        draft: State | None = getattr(self._this_thread, "draft", None)
        if draft is not None:
            return draft
        text = self._text()
        known = self._last_read
        if text != known[0]:
            known = self._last_read = (text, STATE.validate_json(text))
        return known[1]

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Change the state under a lock; it is saved unless the block raises. Edits may nest."""
        if getattr(self._this_thread, "draft", None) is not None:
            yield self._this_thread.draft
            return
        with (self.private / "state.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            draft = self._this_thread.draft = STATE.validate_json(self._text())
            try:
                yield draft
                write_privately(self._state_file, STATE.dump_json(draft))
            finally:
                self._this_thread.draft = None

    def _text(self) -> bytes:
        return self._state_file.read_bytes() if self._state_file.exists() else b"{}"

    def log(
        self, server: str, kind: EventKind, name: str, arguments: dict[str, Any] | None = None
    ) -> None:
        with self._events_file.open("ab", buffering=0) as file:
            file.write(EVENT.dump_json(Event(server, kind, name, arguments or {})) + b"\n")

    def events(self, kind: EventKind) -> list[Event]:
        """What happened, oldest first.

        shell: one was "opened" or "closed". command: a script started. change: a call changed a
        farm. secret: a cmdlet gave out passwords.
        """
        lines = self._events_file.read_bytes().split(b"\n") if self._events_file.exists() else []
        return [event for event in map(EVENT.validate_json, lines[:-1]) if event.kind == kind]

    def tree(self, vdisk: str, number: int) -> Path:
        """The Windows tree of a version."""
        return self.folder / "disks" / vdisk / str(number)

    def sidecar(self, vdisk: str, number: int) -> Path:
        """The file that holds what NTFS keeps of a tree and Linux cannot. It may be absent."""
        return self.folder / "ntfs" / vdisk / f"{number}.json"

    def server_folder(self, server: str) -> Path:
        """Holds a server's own Temp, ProgramData and Program Files."""
        return self.private / "servers" / server

    def copy_version(self, vdisk: str, source: int, target: int) -> None:
        self.remove_version(vdisk, target)  # a process that died may have left half a copy
        # Unlike shutil, cp keeps a tree's own hard links, and clones where the file system can.
        trees = self.tree(vdisk, source), self.tree(vdisk, target)
        subprocess.run(["cp", "--archive", "--reflink=auto", *trees], check=True)
        if self.sidecar(vdisk, source).exists():
            shutil.copyfile(self.sidecar(vdisk, source), self.sidecar(vdisk, target))

    def remove_version(self, vdisk: str, number: int) -> None:
        if self.tree(vdisk, number).exists():
            shutil.rmtree(self.tree(vdisk, number))
        self.sidecar(vdisk, number).unlink(missing_ok=True)
