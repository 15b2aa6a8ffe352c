"""The data folder: secrets, the private database, logs."""

import fcntl
import json
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from portal.launcher.errors import CannotStart


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.logs = self.path / "logs"
        self.environment_file = self.path / "environment.json"  # of the running portal

    def claim(self) -> None:
        """For as long as this process lives."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(mode=0o700, exist_ok=True)
            lock = os.open(self.path / "lock", os.O_CREAT | os.O_WRONLY, 0o600)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(
                f"A portal is already running on {self.path}. Stop it, or give another --data."
            ) from None
        except OSError as error:
            raise CannotStart(
                f"Cannot use {self.path} for data ({error.strerror}). Give another --data."
            ) from None

    def remembered(self, name: str, make: Callable[[], Any]) -> Any:
        """What `make` gave on the first start."""
        file = self.path / name
        if not file.exists():
            write_private(file, make())
        return json.loads(file.read_text())

    def secrets(self) -> dict[str, str]:
        if (self.path / "postgres").exists() and not (self.path / "secrets.json").exists():
            raise CannotStart(
                f"{self.path} holds a database but not its secrets.json. Restore that file."
            )
        names = ("secret_key", "data_key", "postgres_password", "redis_password")
        return dict(
            self.remembered("secrets.json", lambda: {name: secrets.token_hex(32) for name in names})
        )


def write_private(file: Path, content: object) -> None:
    """Whole or not at all, and for its owner's eyes only."""
    draft = file.with_suffix(".draft")
    with os.fdopen(os.open(draft, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600), "w") as stream:
        json.dump(content, stream, indent=2)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
