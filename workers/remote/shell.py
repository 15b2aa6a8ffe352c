"""One WinRM shell that runs one command, with a deadline and errors in plain words."""

import logging
import math
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

import requests
from requests_credssp.exceptions import AuthenticationException, NTStatusException
from spnego.exceptions import SpnegoError
from winrm.exceptions import (
    AuthenticationError,
    WinRMOperationTimeoutError,
    WinRMTransportError,
    WSManFaultError,
)

from workers.remote.errors import (
    CertificateRejected,
    ConnectionLost,
    DeadlinePassed,
    RemoteError,
    SignInRefused,
    Unreachable,
)
from workers.remote.sign_in import Endpoint, open_protocol

logger = logging.getLogger(__name__)

SEND_BYTES = 96_000  # as base64, this fits the smallest default envelope, 150 KB
OPERATION_SECONDS = 20
POLL_SECONDS = 2
DELETE_SECONDS = 5
BUSY_TRIES, BUSY_PAUSE_SECONDS = 3, 5
ACCESS_DENIED, BUSY, PIPE_CLOSED = 5, 170, (109, 232)
SIGN_IN_ADVICE = {
    "ntlm": "that WinRM allows Negotiate authentication",
    "credssp": "that the server allows CredSSP: run 'Enable-WSManCredSSP -Role Server' there",
    "kerberos": "that the address is the server's full name and the worker can reach the KDC",
}

# pywinrm and requests_ntlm meet a reply that is not WinRM with whatever their parsing raises.
NOT_WINRM = (
    WinRMTransportError,
    requests.TooManyRedirects,
    SpnegoError,
    ParseError,
    StopIteration,
    KeyError,
    ValueError,
    PermissionError,
)
SIGN_IN = (AuthenticationError, AuthenticationException, NTStatusException)
FAILURES = (*SIGN_IN, WSManFaultError, WinRMOperationTimeoutError, OSError, *NOT_WINRM)


@dataclass(frozen=True)
class Output:
    stdout: bytes = b""
    stderr: bytes = b""
    exit_code: int | None = None  # None while the command runs


class Shell:
    def __init__(self, endpoint: Endpoint, name: str, deadline: float) -> None:
        self.host = _host(endpoint.url)
        self._endpoint = endpoint
        self._name = name
        self._seconds = deadline
        self._ends_at = time.monotonic() + deadline
        self._protocol = open_protocol(endpoint)
        self._shell_id = self._command_id = ""

    @contextmanager
    def running(self, command_line: str) -> Iterator[None]:
        """Start a command that waits for its input. Leaving deletes the shell, which kills it."""
        try:
            self._shell_id = self._call(
                lambda: self._protocol.open_shell(
                    codepage=65001,
                    noprofile=True,
                    env_vars={"PVS_PORTAL_SCRIPT": self._name},  # tells an admin what is running
                )
            )
            self._command_id = self._call(
                lambda: self._protocol.run_command(
                    self._shell_id, command_line, console_mode_stdin=False
                )
            )
            yield
        finally:
            self._delete()

    def send(self, data: bytes, end: bool = False) -> None:
        for start in range(0, len(data), SEND_BYTES):
            stop = start + SEND_BYTES
            self._send_chunk(data[start:stop], end and stop >= len(data))

    def _send_chunk(self, chunk: bytes, end: bool) -> None:
        def is_taken(may_retry: bool) -> bool:
            try:
                self._protocol.send_command_input(self._shell_id, self._command_id, chunk, end)
            except WinRMOperationTimeoutError:
                pass  # it was most likely delivered, and must not arrive twice
            except WSManFaultError as fault:
                if fault.wsman_fault_code == BUSY and may_retry:
                    return False
                if fault.wsman_fault_code not in PIPE_CLOSED:  # the output will say why it closed
                    raise
            return True

        for tries_left in reversed(range(BUSY_TRIES)):
            if self._call(partial(is_taken, may_retry=tries_left > 0)):
                return
            time.sleep(max(0, min(BUSY_PAUSE_SECONDS, self._ends_at - time.monotonic())))

    def receive(self) -> Output:
        """The next output, which is empty after a few seconds of silence."""

        def poll() -> Output:
            try:
                stdout, stderr, code, is_done = self._protocol.get_command_output_raw(
                    self._shell_id, self._command_id
                )
            except WinRMOperationTimeoutError:
                return Output()
            return Output(stdout, stderr, code if is_done else None)

        return self._call(poll, POLL_SECONDS)

    def _call[T](self, operation: Callable[[], T], seconds: int = OPERATION_SECONDS) -> T:
        remaining = self._ends_at - time.monotonic()
        if remaining <= 0:
            raise self._too_late()
        self._protocol.operation_timeout_sec = min(seconds, math.ceil(remaining))
        self._protocol.transport.read_timeout_sec = min(
            OPERATION_SECONDS + 10, math.ceil(remaining) + 1
        )
        try:
            return operation()
        except FAILURES as error:
            raise self._explain(error) from error
        except CertificateRejected as error:
            if self._command_id:  # at a reconnect, so the script may have done its work
                raise self._explain(error) from error
            raise

    def _delete(self) -> None:
        self._protocol.operation_timeout_sec = DELETE_SECONDS
        self._protocol.transport.read_timeout_sec = DELETE_SECONDS + 1
        try:
            if self._shell_id:
                self._protocol.close_shell(self._shell_id)
        except (*FAILURES, CertificateRejected) as error:
            # The call's own outcome matters more, and WinRM ends an idle shell by itself.
            logger.warning("Could not delete the WinRM shell on %s: %s", self.host, error)
        finally:
            self._protocol.transport.close_session()

    def _too_late(self) -> RemoteError:
        return DeadlinePassed(
            f"{self.host} did not finish '{self._name}' within {self._seconds:g} seconds. "
            "Check the server's load and its store, then sync the farm to see what was done."
        )

    def _explain(self, error: Exception) -> RemoteError:
        if not self._command_id:
            return _explain_start(error, self._endpoint, self.host)
        if time.monotonic() >= self._ends_at:
            return self._too_late()
        reason = error.reason if isinstance(error, WSManFaultError) else _root_cause(error)
        return ConnectionLost(
            f"The connection to {self.host} was lost during '{self._name}' ({reason}), so its "
            "outcome is unknown. When the server answers again, sync the farm to see what was done."
        )


def _explain_start(error: Exception, endpoint: Endpoint, host: str) -> RemoteError:
    cause = _root_cause(error)
    if isinstance(error, SIGN_IN):
        return SignInRefused(
            f"{host} refused the sign-in of {endpoint.username}. Check the user name and password, "
            f"that the account is not locked, and {SIGN_IN_ADVICE[endpoint.authentication]}."
        )
    if isinstance(error, WSManFaultError):
        if error.wsman_fault_code == ACCESS_DENIED:
            return SignInRefused(
                f"{host} does not let {endpoint.username} open a remote shell. "
                "Make the account a local administrator there."
            )
        return Unreachable(
            f"WinRM on {host} would not start a command ({error.reason.strip()}). "
            "Check its limits with 'winrm get winrm/config', then try again."
        )
    if isinstance(cause, ssl.SSLCertVerificationError):
        return CertificateRejected(
            f"The certificate of {host} was rejected ({cause.verify_message.rstrip('.')}). Give "
            "the certificate of the CA that issued it and use a host name that it lists, or pin it."
        )
    speaks_no_tls = isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError)
    if speaks_no_tls or isinstance(error, NOT_WINRM):
        return Unreachable(
            f"{endpoint.url} answered, but not as WinRM over HTTPS does. "
            "Check the port and path: the usual address is https://server:5986/wsman."
        )
    return Unreachable(
        f"{host} cannot be reached ({cause}). Check that the server is running, that WinRM "
        "listens for HTTPS on that port, and that no firewall is in the way."
    )


def _root_cause(error: BaseException) -> BaseException:
    """The error of the socket, which requests and urllib3 each wrap in one of their own."""
    while type(error).__module__.startswith(("requests", "urllib3")) and (
        inner := error.__cause__ or error.__context__
    ):
        error = inner
    return error


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme == "https" and parts.hostname and parts.port != 0 and not parts.username:
            return parts.netloc
    except ValueError:
        pass
    raise Unreachable(
        "The server's address is not a plain HTTPS URL. Write it like https://server:5986/wsman."
    )
