"""One server's HTTPS port. NTLM or CredSSP signs in a connection, not a request."""

import base64
import logging
import os
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

import spnego
from spnego.exceptions import SpnegoError

from lab.farm import Lab
from lab.farm.folder import write_privately
from lab.server.certificates import Identity
from lab.server.command import Dropped
from lab.server.soap import MAX_ENVELOPE_BYTES
from lab.server.wsman import Hung, ShellService

logger = logging.getLogger(__name__)
SCHEMES = "Negotiate, CredSSP"

# pyspnego finds its accounts through the environment, which all farms of a process share.
_accounts_lock = threading.Lock()


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, lab: Lab, name: str, identity: Identity, service: ShellService) -> None:
        self.lab, self.name, self.identity, self.service = lab, name, identity, service
        state = lab.read()
        farm = state.farms[state.servers[name].farm]
        domain, _, user = farm.username.rpartition("\\")
        self.accounts = lab.server_folder(name) / "accounts"
        self.accounts.parent.mkdir(parents=True, exist_ok=True)
        write_privately(self.accounts, f"{domain}:{user}:{farm.password}\n".encode())
        try:
            super().__init__(("127.0.0.1", state.servers[name].port), _Exchange)
        except OSError:  # another program has the port of the last start
            super().__init__(("127.0.0.1", 0), _Exchange)
        with lab.edit() as state:
            state.servers[name].port = self.server_address[1]
        self.is_open = True

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_open = False
        self.socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that accepts
        self.server_close()

    def _accept(self) -> None:
        while self.is_open:
            with suppress(OSError):
                self.process_request(*self.get_request())

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        with self.identity.tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients may leave at any moment
            logger.exception("%s could not answer a request", self.name)


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 120
    server: Listener
    _context: spnego.ContextProxy | None = None

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self.server.is_open or not self.server.lab.read().servers[self.server.name].is_up:
            self.close_connection = True
        elif not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif int(length) > 16 * MAX_ENVELOPE_BYTES:  # a little too large gets a WS-Man fault
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._answer(self.rfile.read(int(length)))

    def _answer(self, request: bytes) -> None:
        if self.path.partition("?")[0].lower() != "/wsman":
            self._reply(HTTPStatus.NOT_FOUND)
        elif (challenge := self._sign_in()) is not None:
            self._reply(HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": challenge})
        else:
            try:
                status, envelope = self.server.service.answer(request)
                self._reply(
                    status, {"Content-Type": "application/soap+xml;charset=UTF-8"}, envelope
                )
            except Hung:
                self.rfile.read(1)  # until the client gives up
                self.close_connection = True
            except Dropped:
                self.close_connection = True

    def _sign_in(self) -> str | None:
        """The challenge to send, or None when the connection is signed in."""
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        if not token:
            return None if self._context and self._context.complete else SCHEMES
        with _accounts_lock:
            os.environ["NTLM_USER_FILE"] = str(self.server.accounts)
            try:
                if self._context is None or self._context.complete:
                    self._context = self._acceptor(scheme)
                challenge = self._context.step(base64.b64decode(token))
            except SpnegoError, ValueError:
                self._context = None
                return SCHEMES
            finally:
                del os.environ["NTLM_USER_FILE"]
        if self._context.complete:
            return None
        return f"{scheme} {base64.b64encode(challenge or b'').decode()}"

    def _acceptor(self, scheme: str) -> spnego.ContextProxy:
        if scheme == "CredSSP":
            return spnego.server(protocol="credssp")
        return spnego.server(
            protocol="ntlm",
            options=spnego.NegotiateOptions.use_ntlm,
            channel_bindings=self.server.identity.channel_bindings,
        )

    def _reply(self, status: int, headers: dict[str, str] | None = None, body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        logger.debug(format, *args)
