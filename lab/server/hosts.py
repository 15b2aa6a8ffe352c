"""pwsh processes. Starting one costs far more than most commands, so each serves many in turn."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

SCRIPT = Path(__file__).with_name("host.ps1")
MOST_COMMANDS = 200  # what they leak stays bounded
SETTINGS = {
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    "POWERSHELL_DIAGNOSTICS_OPTOUT": "1",
    "DOTNET_EnableDiagnostics": "0",
    "NO_COLOR": "1",
    "TZ": "UTC",
    # The rest trade the speed of long runs, which the lab does not have, for less compiling.
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "DOTNET_TieredPGO": "0",
    "DOTNET_JITMinOpts": "1",
    "DOTNET_TC_CallCounting": "0",
    "DOTNET_GCgen0size": "4000000",
    "DOTNET_gcConcurrent": "0",
    "DOTNET_EnableWriteXorExecute": "0",
}


class Host:
    def __init__(self, pwsh: Path, environment: Mapping[str, str], folder: str) -> None:
        self._channel, theirs = socket.socketpair()
        options = ["-NoProfile", "-NonInteractive", "-InputFormat", "None", "-File"]
        with theirs:
            self._process = subprocess.Popen(
                [pwsh, *options, SCRIPT, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**SETTINGS, **environment},
                cwd=folder,
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._commands = 0

    @property
    def is_usable(self) -> bool:
        return self._process.poll() is None and self._commands < MOST_COMMANDS

    def prepare(self, socket_path: Path, streams: Iterable[int]) -> None:
        """It opens these pipes as its standard streams, then asks the socket for a command."""
        self._commands += 1
        pipes = (f"/proc/{os.getpid()}/fd/{stream}" for stream in streams)
        self._channel.sendall("\t".join([str(socket_path), *pipes]).encode() + b"\n")

    def wait(self) -> int:
        """The exit code of its command."""
        with suppress(ConnectionError):
            if code := self._channel.recv(1):
                return code[0]
        return self._process.wait()

    def kill(self) -> None:
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._channel.close()
