"""Runs the scripts of workers/scripts on a server. Runner.ps1 is the other end."""

import base64
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from workers.remote.errors import PvsError, RemoteError, ScriptFailed, Unreachable
from workers.remote.shell import Shell
from workers.remote.sign_in import Endpoint

__all__ = ["COMMAND_LINE", "Connection", "Endpoint", "Record"]

Record = dict[str, Any]

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
BATCH_BYTES = 4 << 20
MAX_LINE_BYTES = 64 << 20
MAX_STDERR_BYTES = 16 << 10
MAX_MESSAGE_LENGTH = 1000

# Without '-InputFormat None', PowerShell may itself read ahead on standard input, without limit.
COMMAND_LINE = "powershell.exe -NoProfile -NonInteractive -InputFormat None -EncodedCommand " + (
    base64.b64encode((SCRIPTS / "Bootstrap.ps1").read_text("utf-8").encode("utf-16-le")).decode()
)
RUNNER_LINE = base64.b64encode((SCRIPTS / "Runner.ps1").read_bytes()) + b"\n"


class Connection:
    """The way to one server. Each `run` has a shell of its own, so threads may share it.

    A callback may raise to cancel: the script is killed and the exception passes through. While
    a script is silent, `on_progress` hears its last fraction again every few seconds.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        on_log: Callable[[str], None] | None = None,
        on_progress: Callable[[float], None] | None = None,
        scripts: Path = SCRIPTS,
    ) -> None:
        self.endpoint = endpoint
        self.on_log = on_log or _ignore
        self.on_progress = on_progress or _ignore
        self._scripts = scripts

    def run(
        self,
        script: str,
        parameters: Record,
        *,
        deadline: float,
        libraries: Sequence[str] = (),
        payload: Iterable[bytes] = (),
        on_record: Callable[[Record], None] | None = None,
    ) -> Record:
        """Run `script`.ps1 for at most `deadline` seconds, and return what it gave Write-Result.

        `libraries` are file names: .ps1 files are dot-sourced first, .cs files compiled as one.
        Empty blocks of the payload are skipped. Raises a RemoteError, and never tries twice.
        """
        request = self._request(script, parameters, libraries)
        batches = _batches(payload)
        fraction = 0.0
        shell = Shell(self.endpoint, script, deadline)
        with shell.running(COMMAND_LINE):
            shell.send(RUNNER_LINE + request)
            lines = _lines(shell, script)
            while True:
                match _parse(next(lines), shell.host):
                    case {"record": record}:
                        (on_record or _ignore)(record)
                    case {"log": {"text": text}}:
                        self.on_log(text)
                    case {"progress": done}:
                        fraction = float(done)
                        self.on_progress(fraction)
                    case {"wants": _}:
                        shell.send(*next(batches))
                    case {"result": result}:
                        return dict(result)
                    case {"error": failure}:
                        raise _script_error(failure, script, shell.host)
                    case _:
                        self.on_progress(fraction)

    def _request(self, script: str, parameters: Record, libraries: Sequence[str]) -> bytes:
        def read(name: str) -> str:
            return (self._scripts / name).read_text("utf-8")

        request = {
            "script": read(f"{script}.ps1"),
            "server": self.endpoint.server,
            "parameters": parameters,
            "libraries": [read(name) for name in libraries if not name.endswith(".cs")],
            "csharp": "\n".join(read(name) for name in libraries if name.endswith(".cs")),
        }
        return json.dumps(request, allow_nan=False).encode() + b"\n"


def _ignore(_: object) -> None:
    pass


def _batches(payload: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Base64 lines closed by '+' when more follow or '.' when none do, and which of the two."""
    batch = bytearray()
    for block in filter(None, payload):
        if len(batch) >= BATCH_BYTES:
            yield bytes(batch) + b"+\n", False
            batch.clear()
        batch += base64.b64encode(block) + b"\n"
    yield bytes(batch) + b".\n", True


def _lines(shell: Shell, script: str) -> Iterator[bytes]:
    """Whole lines of output, and an empty one for each silence. Raises when PowerShell ends."""
    unfinished = bytearray()
    stderr = b""
    while True:
        output = shell.receive()
        stderr = (stderr + output.stderr)[:MAX_STDERR_BYTES]
        *ends, rest = output.stdout.split(b"\n")
        for end in ends:
            yield bytes(unfinished) + end
            unfinished.clear()
        unfinished += rest
        if len(unfinished) > MAX_LINE_BYTES:
            raise ScriptFailed(
                f"'{script}' on {shell.host} sent a line of over {MAX_LINE_BYTES >> 20} MB, "
                "which no script of the portal should. Report this as a bug."
            )
        if output.exit_code is not None:
            raise ScriptFailed(
                f"PowerShell on {shell.host} ended during '{script}' without a result (exit code "
                f"{output.exit_code}: {_readable(stderr) or 'no message'}). Check that it is "
                "version 5.1 in full language mode, and WinRM's MaxMemoryPerShellMB."
            )
        if not output.stdout:
            yield b""


def _parse(line: bytes, host: str) -> Any:
    if not line.startswith(b"{"):
        # Warnings and Write-Host arrive as plain text.
        text = line.decode(errors="replace").strip()
        return {"log": {"text": text[:MAX_MESSAGE_LENGTH]}} if text else None
    try:
        return json.loads(line)
    except ValueError as error:
        raise ScriptFailed(f"Output from {host} arrived damaged. Try again.") from error


def _readable(stderr: bytes) -> str:
    text = stderr.decode(errors="replace")
    if text.startswith("#< CLIXML"):
        errors = "".join(re.findall(r'<S S="Error">(.*?)</S>', text))
        text = html.unescape(re.sub(r"_x000[AD]_", " ", errors))
    return " ".join(text.split())[:MAX_MESSAGE_LENGTH]


def _script_error(failure: Record, script: str, host: str) -> RemoteError:
    message = " ".join(failure["message"].split())[:MAX_MESSAGE_LENGTH]
    if "pvs_code" in failure:
        return PvsError(failure["pvs_code"], message)
    if "is_other_server" in failure:
        return Unreachable(
            f"{host} leads to {message}, not to the server that was meant. "
            "Correct that server's address in the farm's settings."
        )
    if failure["is_refusal"]:
        return ScriptFailed(message)
    return ScriptFailed(
        f"'{script}' failed on {host} (line {failure['line']}): {message.rstrip('.')}. "
        "Put that right on the server, then try again."
    )
