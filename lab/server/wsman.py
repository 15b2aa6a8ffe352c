"""WinRM's remote shell on one server: Create, Command, Send, Receive, Signal and Delete."""

import base64
import re
import uuid
from dataclasses import dataclass, field
from http import HTTPStatus

from lab.farm import Lab
from lab.farm.state import Moment
from lab.server import soap
from lab.server.command import Command, Dropped
from lab.server.powershell import PowerShells
from lab.server.soap import Request, SoapFault

MAX_SHELLS = 30
MAX_COMMAND_LINE = 8191  # cmd.exe's
MAX_OUTPUT_BYTES = (soap.MAX_ENVELOPE_BYTES - 2048) * 3 // 4
COMMAND_LINE = re.compile(r"powershell(?:\.exe)? (?:.* )?-EncodedCommand (\S+)", re.IGNORECASE)


class Hung(Exception):
    """The request gets no reply, though its connection stays open."""


@dataclass
class _Shell:
    environment: dict[str, str]
    commands: dict[str, Command] = field(default_factory=dict)


class ShellService:
    def __init__(self, lab: Lab, server: str, powershells: PowerShells) -> None:
        self._lab, self._server, self._powershells = lab, server, powershells
        self._shells: dict[str, _Shell] = {}

    def answer(self, data: bytes) -> tuple[HTTPStatus, bytes]:
        operations = {
            "Create": self._create,
            "Command": self._start,
            "Send": self._send,
            "Receive": self._receive,
            "Signal": self._signal,
            "Delete": self._delete,
        }
        message_id = ""
        try:
            request = Request(data)
            message_id = request.text("MessageID")
            if request.operation not in operations:
                raise SoapFault(soap.BAD_REQUEST, "The action is not supported.")
            self._misbehave(request.operation, "before")
            body = operations[request.operation](request)
            self._misbehave(request.operation, "after")
        except SoapFault as fault:
            return HTTPStatus.INTERNAL_SERVER_ERROR, soap.envelope(message_id, fault.body())
        return HTTPStatus.OK, soap.envelope(message_id, body)

    def close(self) -> None:
        for shell_id in list(self._shells):
            self._end(shell_id)

    def _misbehave(self, operation: str, when: Moment) -> None:
        if fault := self._lab.take_fault(operation, self._server, when):
            failure = SoapFault(fault.code, f"The lab was told to fail this {operation}.")
            raise {"drop": Dropped(), "hang": Hung(), "fail": failure}[fault.action]

    def _create(self, request: Request) -> str:
        if len(self._shells) >= MAX_SHELLS:
            raise SoapFault(soap.TOO_MANY_SHELLS, f"This user has {MAX_SHELLS} shells open.")
        variables = request.root.iterfind(".//{*}Variable")
        shell_id = str(uuid.uuid4()).upper()
        self._shells[shell_id] = _Shell({v.attrib["Name"]: v.text or "" for v in variables})
        self._lab.log(self._server, "shell", "opened")
        return f'<w:SelectorSet><w:Selector Name="ShellId">{shell_id}</w:Selector></w:SelectorSet>'

    def _start(self, request: Request) -> str:
        shell = self._shell(request)
        line = f"{request.text('Command')} {request.text('Arguments')}".strip()
        if len(line) > MAX_COMMAND_LINE:
            raise SoapFault(206, "The command line is too long.")
        if not (found := COMMAND_LINE.fullmatch(line)):
            raise SoapFault(2, "The lab runs nothing but 'powershell -EncodedCommand'.")
        text = base64.b64decode(found[1]).decode("utf-16-le")
        command_id = str(uuid.uuid4()).upper()
        shell.commands[command_id] = Command(
            self._lab, self._server, self._powershells.take(), text, shell.environment
        )
        body = f"<rsp:CommandId>{command_id}</rsp:CommandId>"
        return f"<rsp:CommandResponse>{body}</rsp:CommandResponse>"

    def _send(self, request: Request) -> str:
        stream = request.element("Stream")
        try:
            self._command(request, "Stream").write(
                base64.b64decode(stream.text or ""), end=stream.get("End") == "true"
            )
        except BrokenPipeError as error:
            raise SoapFault(232, "The pipe is being closed.") from error
        return "<rsp:SendResponse/>"

    def _receive(self, request: Request) -> str:
        command = self._command(request, "DesiredStream")
        streams, exit_code = command.read(MAX_OUTPUT_BYTES, request.timeout)
        if not streams and exit_code is None:
            raise SoapFault(soap.TIMED_OUT, "The operation did not end within OperationTimeout.")
        body = "".join(
            f'<rsp:Stream Name="{name}">{base64.b64encode(data).decode()}</rsp:Stream>'
            for name, data in streams.items()
        )
        state = "Running" if exit_code is None else "Done"
        body += f'<rsp:CommandState State="{soap.SHELL}/CommandState/{state}">'
        if exit_code is not None:
            body += f"<rsp:ExitCode>{exit_code}</rsp:ExitCode>"
        return f"<rsp:ReceiveResponse>{body}</rsp:CommandState></rsp:ReceiveResponse>"

    def _signal(self, request: Request) -> str:
        self._command(request, "Signal").kill()
        return "<rsp:SignalResponse/>"

    def _delete(self, request: Request) -> str:
        self._shell(request)
        self._end(request.text("Selector"))
        return ""

    def _end(self, shell_id: str) -> None:
        if shell := self._shells.pop(shell_id, None):
            for command in shell.commands.values():
                command.kill()
            self._lab.log(self._server, "shell", "closed")

    def _shell(self, request: Request) -> _Shell:
        if shell := self._shells.get(request.text("Selector")):
            return shell
        raise SoapFault(soap.NO_SUCH_SHELL, "The shell was not found on the server.")

    def _command(self, request: Request, holder: str) -> Command:
        command_id = request.element(holder).get("CommandId", "")
        if command := self._shell(request).commands.get(command_id):
            return command
        raise SoapFault(soap.BAD_REQUEST, "The command was not found in the shell.")
