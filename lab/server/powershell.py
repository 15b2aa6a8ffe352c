"""pwsh processes. Each runs one command, and is started ahead of it because starting is slow."""

import fcntl
import json
import logging
import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from lab.calls import CallFailed
from lab.farm import Lab

logger = logging.getLogger(__name__)

PRELUDE = Path(__file__).with_name("prelude.ps1")
PIPE_BYTES = 1 << 20
SETTINGS = {
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    "POWERSHELL_DIAGNOSTICS_OPTOUT": "1",
    "DOTNET_EnableDiagnostics": "0",
    "NO_COLOR": "1",
    "TZ": "UTC",
    # The rest trade the speed of long runs, which the lab does not have, for a cheaper start.
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "DOTNET_TieredPGO": "0",
    "DOTNET_JITMinOpts": "1",
    "DOTNET_TC_CallCounting": "0",
    "DOTNET_GCgen0size": "4000000",
    "DOTNET_gcConcurrent": "0",
    "DOTNET_EnableWriteXorExecute": "0",
}

Answer = Callable[[str, dict[str, Any]], Any]


class PowerShell:
    """One process, with the socket on which it calls the lab."""

    def __init__(self, pwsh: Path, environment: dict[str, str], socket_path: Path) -> None:
        self._socket_path = socket_path
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(socket_path))
        self._socket.listen()
        self._process = subprocess.Popen(
            [pwsh, "-NoProfile", "-NonInteractive", "-InputFormat", "None", "-File", PRELUDE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment | {"LAB_SOCKET": str(socket_path)},
            cwd=socket_path.parent,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr  # noqa: PT018
        self.pid = self._process.pid
        self._stdin = self._process.stdin
        self._outputs = {self._process.stdout: "stdout", self._process.stderr: "stderr"}
        with suppress(PermissionError):  # only a matter of speed
            fcntl.fcntl(self._process.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self._reading = threading.Lock()
        self._supervisor: threading.Thread | None = None

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def start(
        self, text: str, environment: dict[str, str], answer: Answer, on_exit: ExitStack
    ) -> None:
        """Hand the waiting process its command."""

        def answer_or_hand_over(name: str, arguments: dict[str, Any]) -> Any:
            if name == "command":
                return {"text": text, "environment": environment}
            return answer(name, arguments)

        self._supervisor = _in_background(self._supervise, answer_or_hand_over, on_exit)

    def _supervise(self, answer: Answer, on_exit: ExitStack) -> None:
        conversations: list[threading.Thread] = []

        def accept() -> None:
            with suppress(OSError):
                while True:
                    conversations.append(
                        _in_background(_converse, self._socket.accept()[0], answer)
                    )

        with on_exit:
            acceptor = _in_background(accept)
            self._process.wait()
            self._socket.shutdown(socket.SHUT_RDWR)
            acceptor.join()
            for conversation in conversations:
                conversation.join()

    def write(self, data: bytes, end: bool) -> None:
        if self._stdin.closed:
            raise BrokenPipeError
        self._stdin.write(data)
        self._stdin.flush()
        if end:
            self._stdin.close()

    def read(self, limit: int, seconds: float) -> tuple[dict[str, bytes], int | None]:
        """Output by stream, and the exit code once there is no more."""
        with self._reading:
            streams = {}
            open_pipes = [pipe for pipe in self._outputs if not pipe.closed]
            if not open_pipes:
                return {}, self._process.wait()
            waiting = select.poll()
            for pipe in open_pipes:
                waiting.register(pipe, select.POLLIN)
            ready = dict(waiting.poll(seconds * 1000))
            for pipe in open_pipes:
                if limit and pipe.fileno() in ready:
                    if data := os.read(pipe.fileno(), limit):
                        streams[self._outputs[pipe]] = data
                        limit -= len(data)
                    else:
                        pipe.close()
            return streams, None

    def kill(self) -> None:
        """End it as WinRM does, with no chance to tidy up, and wait until the lab has noticed."""
        if self.is_running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()
        if self._supervisor:
            self._supervisor.join()
        with self._reading, suppress(BrokenPipeError):
            self._socket.close()
            for stream in (*self._outputs, self._stdin):
                stream.close()
        self._socket_path.unlink(missing_ok=True)


def _in_background(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _converse(connection: socket.socket, answer: Answer) -> None:
    with suppress(OSError), connection, connection.makefile("rb") as requests:
        for line in requests:
            if not line.endswith(b"\n"):
                return  # killed in mid-sentence
            request = json.loads(line)
            reply: dict[str, Any]
            try:
                reply = {"result": answer(request["call"], request["arguments"] or {})}
            except CallFailed as failure:
                reply = {"error": {"message": str(failure), "code": failure.code}}
            except Exception as error:
                logger.exception("The lab could not answer %s", request["call"])
                reply = {"error": {"message": f"A bug in the lab: {error!r}", "code": 0}}
            connection.sendall(json.dumps(reply).encode() + b"\n")


class PowerShells:
    """Keeps one process ready for a lab's next command."""

    def __init__(self, lab: Lab, pwsh: Path) -> None:
        self._pwsh = pwsh
        # Not under the lab's folder, since a socket's path is limited to about 100 bytes.
        self._sockets = tempfile.TemporaryDirectory(prefix="pvs-lab-", dir="/tmp")
        self._numbers = count()
        home = lab.private / "home"
        home.mkdir(exist_ok=True)
        # Scripts see nothing of this process's environment, where the portal's secrets may be.
        self._environment = SETTINGS | {"HOME": str(home), "PATH": os.defpath}
        self._lock = threading.Lock()
        self._spare = self._launch()

    def take(self) -> PowerShell:
        with self._lock:
            taken, self._spare = self._spare, self._launch()
        return taken

    def close(self) -> None:
        with self._lock:
            self._spare.kill()
            self._sockets.cleanup()

    def _launch(self) -> PowerShell:
        socket_path = Path(self._sockets.name) / str(next(self._numbers))
        return PowerShell(self._pwsh, self._environment, socket_path)
