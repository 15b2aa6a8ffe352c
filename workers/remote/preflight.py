"""Asking a server whether it is fit for the portal's work. Nothing here changes it."""

import re
from dataclasses import asdict, dataclass
from typing import Literal

from workers.remote.errors import PvsError, ScriptFailed
from workers.remote.farm_state import VersionRef
from workers.remote.transport import Connection, Record

SECONDS = 120
FARM_ADMINISTRATOR = 100
# The least that the portal needs, by path under WSMan:\localhost. For a shell's limits 0 is none.
LIMITS = {
    "MaxEnvelopeSizekb": 150,
    r"Shell\MaxMemoryPerShellMB": 1024,
    r"Shell\MaxShellsPerUser": 10,
    r"Shell\MaxProcessesPerShell": 10,
}
SECOND_HOP = (
    "This is the second hop: an NTLM sign-in cannot go on from the server to a file share. "
    "Choose CredSSP in the farm's settings and run 'Enable-WSManCredSSP -Role Server' on the "
    "server, or choose Kerberos and trust the server for delegation."
)


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["passed", "warning", "failed", "skipped"]
    detail: str
    remedy: str = ""


def check_windows(conn: Connection) -> list[Check]:
    facts = conn.run("pvs/inspect_server", {"limits": list(LIMITS)}, deadline=SECONDS)
    return [
        Check("WinRM", "passed", f"It answers at {conn.endpoint.url}."),
        judge_limits(facts["limits"]),
        judge_powershell(facts["powershell"]),
    ]


def judge_limits(limits: dict[str, int]) -> Check:
    name = "WinRM quotas"
    if len(limits) < len(LIMITS):
        remedy = "Make the account a local administrator of the server."
        return Check(name, "failed", "The account may not read WinRM's settings.", remedy)
    detail = ", ".join(f"{path.rpartition('\\')[2]} {limits[path]}" for path in LIMITS)
    if low := [path for path, least in LIMITS.items() if 0 < limits[path] < least]:
        commands = "; ".join(rf"Set-Item WSMan:\localhost\{it} {LIMITS[it]}" for it in low)
        return Check(name, "failed", detail, f"Run on the server: {commands}")
    return Check(name, "passed", detail)


def judge_powershell(version: str) -> Check:
    if [int(number) for number in re.findall(r"\d+", version)] < [5, 1]:
        remedy = "Install Windows Management Framework 5.1 on the server."
        return Check("PowerShell", "failed", f"Version {version} is too old.", remedy)
    return Check("PowerShell", "passed", f"Version {version}")


def check_pvs(conn: Connection) -> list[Check]:
    loads = Check("PVS snap-in", "passed", "It loads.")
    try:
        role = conn.run("pvs/check_rights", {}, deadline=SECONDS, libraries=["Pvs.ps1"])["role"]
    except PvsError as error:
        return [loads, Check("PVS rights", "failed", f"PVS gave error {error.code}.", str(error))]
    except ScriptFailed as error:
        return [Check("PVS snap-in", "failed", "It could not be used.", str(error))]
    if role == FARM_ADMINISTRATOR:
        return [loads, Check("PVS rights", "passed", "The account is a farm administrator.")]
    detail = "The account is no farm administrator, so PVS may hide vDisks and refuse changes."
    remedy = "Add its group under the farm's Properties, Security in the PVS console."
    return [loads, Check("PVS rights", "warning", detail, remedy)]


def look_at_file(conn: Connection, ref: VersionRef) -> Record:
    """Its path, and either when it was written or the error."""
    parameters = {"ref": asdict(ref)}
    return conn.run("pvs/look_at_file", parameters, deadline=SECONDS, libraries=["Pvs.ps1"])


def check_store(conn: Connection, store: str, ref: VersionRef) -> Check:
    name = f"Store {store}"
    try:
        file = look_at_file(conn, ref)
    except (PvsError, ScriptFailed) as error:
        return Check(name, "failed", "PVS gave no usable file.", str(error))
    if not file["error"]:
        return Check(name, "passed", f"{file['path']} is within reach.")
    if not file["path"].startswith("\\\\"):
        remedy = "Check that the file is there, and that the account may read the store's folder."
    elif conn.endpoint.authentication == "ntlm":
        remedy = SECOND_HOP
    else:
        remedy = (
            "Give the account read access to the share and its folder. With Kerberos, the second "
            "hop also needs the server to be trusted for delegation."
        )
    return Check(name, "failed", f"{file['path']}: {file['error']}", remedy)
