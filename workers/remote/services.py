"""A server's own services. Each call is one WinRM command, and ends by reading them."""

from collections.abc import Sequence
from typing import Any

from portal.formats.sddl import UnreadableSddl
from portal.services.facts import SERVICES, STREAM, Account, Facts, Permissions
from workers.remote.errors import ScriptFailed
from workers.remote.transport import Connection, Record

SECONDS = 120
CONTROL_SECONDS = 600


def read(conn: Connection, servers: Sequence[str], account: str) -> tuple[Facts, Account | None]:
    """`servers` are those whose machine accounts to look up. `account` may be empty."""
    result = _run(conn, "read", servers, account=account)
    return _facts(result), result["account"] and Account(**result["account"])


def write(
    conn: Connection, servers: Sequence[str], before: Permissions, after: Permissions
) -> Facts:
    both = {"before": before.model_dump(), "after": after.model_dump()}
    return _facts(_run(conn, "write", servers, SECONDS, **both))


def control(conn: Connection, servers: Sequence[str], action: str) -> Facts:
    return _facts(_run(conn, "control", servers, CONTROL_SECONDS, service=STREAM, action=action))


def _run(
    conn: Connection, script: str, servers: Sequence[str], seconds: int = SECONDS, **more: Any
) -> Record:
    parameters = {"services": list(SERVICES), "servers": list(servers), **more}
    return conn.run(f"services/{script}", parameters, deadline=seconds, libraries=["Services.ps1"])


def _facts(result: Record) -> Facts:
    facts = Facts(**result["facts"])
    for service in SERVICES:
        try:
            facts.permissions.parsed(service)
        except UnreadableSddl as error:
            raise ScriptFailed(
                f"The portal cannot read the descriptor of {service}: {error}. "
                f"Look at it with 'sc.exe sdshow {service}'."
            ) from None
    return facts
