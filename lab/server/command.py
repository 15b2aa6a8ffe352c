"""A command that runs in a shell: its streams, its calls to the lab, and its faults."""

import re
import threading
import time
from typing import Any

from lab.calls import Caller, CallFailed
from lab.farm import Lab
from lab.farm.state import Moment
from lab.server.handlers import HANDLERS
from lab.server.powershell import PowerShell

# All that the lab knows of the portal's scripts: where they give their name, and their last line.
SCRIPT_VARIABLE = "PVS_PORTAL_SCRIPT"
LAST_LINE = re.compile(rb'^\{"(result|error)":', re.MULTILINE)

WAKE_SECONDS = 0.05


class Dropped(Exception):
    """The connection is closed instead of a reply."""


class Command:
    def __init__(
        self, lab: Lab, server: str, process: PowerShell, text: str, environment: dict[str, str]
    ) -> None:
        self._lab, self._server, self._process = lab, server, process
        self._script = environment.get(SCRIPT_VARIABLE, "")
        self._caller = Caller(lab, server, process.pid)
        self._has_input = False
        self._is_stuck = False
        self._must_drop = self._is_done = False
        self._killed = threading.Event()
        lab.log(server, "command", self._script)
        process.start(
            text, self._server_environment() | environment, self._call, self._caller.on_exit
        )

    def _server_environment(self) -> dict[str, str]:
        home = self._lab.server_folder(self._server)
        folders = {"TEMP": "Temp", "ProgramData": "ProgramData", "ProgramFiles": "Program Files"}
        for folder in folders.values():
            (home / folder).mkdir(parents=True, exist_ok=True)
        paths = {name: str(home / folder) for name, folder in folders.items()}
        return paths | {"TMPDIR": paths["TEMP"], "COMPUTERNAME": self._server}

    def write(self, data: bytes, end: bool) -> None:
        if not self._has_input:
            self._has_input = True
            self._misbehave_at_script("before")
        if not self._is_stuck:
            self._process.write(data, end)

    def read(self, limit: int, seconds: float) -> tuple[dict[str, bytes], int | None]:
        """Output by stream, and the exit code once there is no more."""
        ends_at = time.monotonic() + seconds
        while time.monotonic() < ends_at:
            if self._must_drop:
                self._must_drop = False
                raise Dropped
            if self._is_stuck and not self._killed.wait(WAKE_SECONDS):
                continue
            streams, exit_code = self._process.read(limit, WAKE_SECONDS)
            if LAST_LINE.search(streams.get("stdout", b"")):
                self._is_done = True
                if self._misbehave_at_script("after"):
                    continue
            if streams or exit_code is not None:
                return streams, exit_code
        return {}, None

    def kill(self) -> None:
        self._killed.set()
        self._process.kill(self._is_done)

    def _misbehave_at_script(self, when: Moment) -> bool:
        fault = self._lab.take_fault(self._script, self._server, when)
        if fault and fault.action == "fail":
            self.kill()
        elif fault:
            self._is_stuck = True
            self._must_drop = fault.action == "drop"
        return fault is not None

    def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        if name not in HANDLERS:
            raise CallFailed(f"The lab does not stand in for {name}.")
        self._misbehave_at_call(name, "before")
        result = HANDLERS[name](self._caller, arguments)
        self._misbehave_at_call(name, "after")
        return result

    def _misbehave_at_call(self, name: str, when: Moment) -> None:
        fault = self._lab.take_fault(name, self._server, when)
        if fault is None:
            return
        if fault.action != "fail":
            # The script stays at this very point, so that a test knows how far it came.
            self._must_drop = fault.action == "drop"
            while not self._killed.wait(WAKE_SECONDS) and self._process.is_running:
                pass
        raise CallFailed(f"The lab was told to fail {name}.", fault.code)
