"""Calls from the lab's PowerShell to Python, where Windows and PVS are stood in for.

Each pwsh process has a Unix socket of its own, named in LAB_SOCKET, and may connect to it more
than once. A request is a line of JSON, {"call", "arguments"}. So is its reply: {"result"}, or
{"error": {"message", "code"}}.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from lab.farm import Lab


class CallFailed(Exception):
    """Raised by a handler; Invoke-Lab throws it in PowerShell."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


@dataclass
class Caller:
    """One pwsh process on one server."""

    lab: Lab
    server: str
    pid: int
    memory: dict[str, Any] = field(default_factory=dict)  # lives as long as the process
    on_exit: ExitStack = field(default_factory=ExitStack)  # unwound when it ends or is killed


Handler = Callable[[Caller, dict[str, Any]], Any]
HANDLERS: dict[str, Handler] = {}


def handler(name: str) -> Callable[[Handler], Handler]:
    """Answer `Invoke-Lab <name>`. The result must be fit for JSON."""

    def register(function: Handler) -> Handler:
        HANDLERS[name] = function
        return function

    return register
