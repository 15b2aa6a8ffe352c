"""What a command sees as its PowerShell process. Each is made ready ahead of its command."""

import fcntl
import json
import logging
import os
import select
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from lab.calls import CallFailed
from lab.farm import Lab
from lab.server.hosts import Host

logger = logging.getLogger(__name__)

PIPE_BYTES = 1 << 20
EXIT_SECONDS = 5

Answer = Callable[[str, dict[str, Any]], Any]


class PowerShell:
    """One command's streams, and the socket on which it calls the lab."""

    def __init__(self, host: Host, socket_path: Path, give_back: Callable[[Host], None]) -> None:
        self._host, self._give_back, self.pid = host, give_back, host.pid
        self._socket_path = socket_path
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(socket_path))
        self._socket.listen()
        (their_in, stdin), (stdout, their_out), (stderr, their_err) = (os.pipe() for _ in range(3))
        self._theirs = [their_in, their_out, their_err]
        self._stdin = os.fdopen(stdin, "wb")
        self._outputs = {os.fdopen(stdout, "rb"): "stdout", os.fdopen(stderr, "rb"): "stderr"}
        with suppress(PermissionError):  # only a matter of speed
            fcntl.fcntl(stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self._reading, self._ending = threading.Lock(), threading.Lock()
        self._supervisor: threading.Thread | None = None
        self._exit_code: int | None = None
        self._is_closed = False
        host.prepare(socket_path, self._theirs)

    @property
    def is_running(self) -> bool:
        return self._exit_code is None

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
            self._exit_code = self._host.wait()
            self._close_theirs()
            self._socket.shutdown(socket.SHUT_RDWR)
            acceptor.join()
            for conversation in conversations:
                conversation.join()

    def write(self, data: bytes, end: bool) -> None:
        if self._stdin.closed or not self.is_running:
            raise BrokenPipeError
        self._stdin.write(data)
        self._stdin.flush()
        if end:
            self._stdin.close()

    def read(self, limit: int, seconds: float) -> tuple[dict[str, bytes], int | None]:
        """Output by stream, and the exit code once there is no more."""
        with self._reading:
            exit_code = self._exit_code  # before looking, so that no last output is missed
            open_pipes = [pipe for pipe in self._outputs if not pipe.closed]
            waiting = select.poll()
            for pipe in open_pipes:
                waiting.register(pipe, select.POLLIN)
            ready = dict(waiting.poll(seconds * 1000 if exit_code is None else 0))
            streams = {}
            for pipe in open_pipes:
                if limit and pipe.fileno() in ready and (data := os.read(pipe.fileno(), limit)):
                    streams[self._outputs[pipe]] = data
                    limit -= len(data)
            return streams, None if streams else exit_code

    def kill(self, is_done: bool = False) -> None:
        """End it as WinRM does, with no chance to tidy up, and wait until the lab has noticed.

        A command that `is_done` has nothing left to do but exit, so its host is spared.
        """
        with self._ending:
            if self._is_closed:
                return
            if self._supervisor and is_done:
                self._supervisor.join(EXIT_SECONDS)
            if self.is_running:
                self._host.kill()
            if self._supervisor:
                self._supervisor.join()
            self._close_theirs()
            with self._reading, suppress(BrokenPipeError):
                self._socket.close()
                for stream in (*self._outputs, self._stdin):
                    stream.close()
            self._socket_path.unlink(missing_ok=True)
            self._is_closed = True
            self._give_back(self._host)

    def _close_theirs(self) -> None:
        while self._theirs:
            os.close(self._theirs.pop())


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
    """Keeps one ready for a lab's next command."""

    def __init__(self, lab: Lab, pwsh: Path, reuse: bool) -> None:
        self._pwsh, self._reuse = pwsh, reuse
        self._idle: list[Host] = []
        # Not under the lab's folder, since a socket's path is limited to about 100 bytes.
        self._sockets = tempfile.TemporaryDirectory(prefix="pvs-lab-", dir="/tmp")
        self._numbers = count()
        home = lab.private / "home"
        home.mkdir(exist_ok=True)
        # Scripts see nothing of this process's environment, where the portal's secrets may be.
        self._environment = {"HOME": str(home), "PATH": os.defpath}
        self._lock = threading.RLock()
        self._spare = self._launch()

    def take(self) -> PowerShell:
        with self._lock:
            taken, self._spare = self._spare, self._launch()
        return taken

    def close(self) -> None:
        with self._lock:
            self._reuse = False
            self._spare.kill()
            for host in self._idle:
                host.close()
            self._sockets.cleanup()

    def _launch(self) -> PowerShell:
        socket_path = Path(self._sockets.name) / str(next(self._numbers))
        while self._idle and not self._idle[-1].is_usable:
            self._idle.pop().close()
        if not self._idle:
            self._idle.append(Host(self._pwsh, self._environment, self._sockets.name))
        return PowerShell(self._idle.pop(), socket_path, self._take_back)

    def _take_back(self, host: Host) -> None:
        with self._lock:
            if self._reuse and host.is_usable:
                self._idle.append(host)
            else:
                host.close()
