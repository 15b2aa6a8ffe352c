"""Child processes that start together, are restarted when they die, and end together."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from portal.launcher.errors import CannotStart

PR_SET_PDEATHSIG = 1
START_SECONDS = 120
STOP_SECONDS = 8
HEALTHY_AFTER_SECONDS = 5


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    log: Path
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    stop_signal: int = signal.SIGTERM
    runs_once: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)  # for Popen

    def start(self) -> None:
        prctl = ctypes.CDLL(None).prctl
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # Even SIGKILL to the launcher leaves no server behind.
                preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, self.stop_signal),
                **self.options,
            )
        self.started = time.monotonic()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > self.started + START_SECONDS:
                raise CannotStart(self.last_words("did not start"))
            time.sleep(0.03)

    def signal_all(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def last_words(self, what: str) -> str:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
        return f"{self.name} {what}. The end of {self.log}:\n{tail}"


class Supervisor:
    def __init__(self) -> None:
        self._tiers: list[list[Child]] = []

    def start(self, *children: Child) -> None:
        """They are stopped together, and before any that were started earlier."""
        self._tiers.append([])
        for child in children:
            child.start()
            self._tiers[-1].append(child)

    def watch(self) -> None:
        while True:
            time.sleep(0.25)
            for tier in self._tiers:
                for child in [child for child in tier if child.process.poll() is not None]:
                    self._mourn(tier, child)

    def stop(self) -> None:
        for tier in reversed(self._tiers):
            for child in tier:
                child.signal_all(child.stop_signal)
            deadline = time.monotonic() + STOP_SECONDS
            for child in tier:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(deadline - time.monotonic())
                child.signal_all(signal.SIGKILL)
                child.process.wait()

    def _mourn(self, tier: list[Child], child: Child) -> None:
        child.signal_all(signal.SIGKILL)
        if child.runs_once:
            tier.remove(child)
            if child.process.returncode:
                print(child.last_words("failed"), file=sys.stderr)
        elif time.monotonic() > child.started + HEALTHY_AFTER_SECONDS:
            print(child.last_words("stopped, and is started again"), file=sys.stderr)
            child.start()


def listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family, backlog=512)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {address}:{port} ({os.strerror(error.errno or 0)}). "
            "Give another --port, or stop what uses it."
        ) from None


def free_port() -> int:
    with listen("127.0.0.1", 0) as probe:
        return int(probe.getsockname()[1])
