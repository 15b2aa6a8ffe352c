"""The lab's domain, and each server as a Windows machine in it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from lab.farm import Lab
from lab.farm.sddl import ALIASES, DOMAIN_SID, grants

DNS_NAME = "lab.example"
CONTROL_KEY = r"HKLM:\SYSTEM\CurrentControlSet\Control"
SCM_KEY = rf"{CONTROL_KEY}\SecurePipeServers\SCM"
EXEMPTIONS = "RemoteAccessCheckExemptionList"
DEFAULT_SDDL = (
    "D:(A;;CCLCSWRPWPDTLOCRRC;;;SY)(A;;CCDCLCSWRPWPDTLOCRSDRCWDWO;;;BA)(A;;CCLCSWLOCRRC;;;IU)"
    "(A;;CCLCSWLOCRRC;;;SU)S:(AU;FA;CCDCLCSWRPWPDTLOCRSDRCWDWO;;;WD)"
)
WELL_KNOWN = {
    "Everyone": "WD",
    "BUILTIN\\Administrators": "BA",
    "BUILTIN\\Users": "BU",
    "NT AUTHORITY\\Authenticated Users": "AU",
    "NT AUTHORITY\\INTERACTIVE": "IU",
    "NT AUTHORITY\\NETWORK": "NU",
    "NT AUTHORITY\\NETWORK SERVICE": "NS",
    "NT AUTHORITY\\SERVICE": "SU",
    "NT AUTHORITY\\SYSTEM": "SY",
    "LAB\\Domain Admins": "DA",
    "LAB\\Domain Computers": "DC",
    "LAB\\Domain Users": "DU",
}


class Service(BaseModel):
    sddl: str = DEFAULT_SDDL
    state: str = "Running"
    runs_as: str = "NT AUTHORITY\\NetworkService"


class Machine(BaseModel):
    build: int = 17763  # Server 2019
    services: dict[str, Service] = {"StreamService": Service(), "soapserver": Service()}
    registry: dict[str, dict[str, Any]] = {CONTROL_KEY: {}, rf"{CONTROL_KEY}\SecurePipeServers": {}}
    # Windows takes these in as it starts.
    booted_at: datetime = datetime(2024, 1, 1, tzinfo=UTC)
    groups_at_boot: list[str] = []
    exemptions_at_boot: list[str] = []

    @property
    def exemptions(self) -> list[str] | None:
        return self.registry.get(SCM_KEY, {}).get(EXEMPTIONS)


class Directory(BaseModel):
    groups: dict[str, list[str]] = {}  # the servers in each, by its name without the domain
    machines: dict[str, Machine] = {}


def sid_of(name: str) -> str:
    return f"{DOMAIN_SID}-{1000 + zlib.crc32(name.casefold().encode()) // 2}"


class Domain:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab

    def machine(self, server: str) -> Machine:
        return self._read().machines.get(server) or Machine()

    @contextmanager
    def editing(self, server: str) -> Iterator[Machine]:
        with self._edit() as directory:
            machine = directory.machines.setdefault(server, Machine())
            yield machine
            is_running = machine.services["StreamService"].state == "Running"
            self.lab.read().servers[server].is_streaming = is_running

    def set_group(self, name: str, servers: list[str]) -> None:
        with self._edit() as directory:
            directory.groups[name] = servers

    def reboot(self, server: str) -> None:
        with self.editing(server) as machine:
            machine.booted_at += timedelta(days=1)
            machine.groups_at_boot = self.groups_of(server)
            machine.exemptions_at_boot = machine.exemptions or []

    def accounts(self) -> dict[str, str]:
        """SIDs by name."""
        own = [*self._read().groups, *(f"{server}$" for server in self.lab.read().servers)]
        well_known = {name: ALIASES[alias] for name, alias in WELL_KNOWN.items()}
        return well_known | {f"LAB\\{name}": sid_of(name) for name in own}

    def groups_of(self, server: str) -> list[str]:
        return [sid_of(name) for name, servers in self._read().groups.items() if server in servers]

    def may_control(self, caller: str, target: str, service: str) -> bool:
        """Whether Windows would let one server's Network Service restart another's service."""
        machine = self.machine(target)
        token = {sid_of(f"{caller}$"), *self.machine(caller).groups_at_boot}
        token |= {ALIASES[alias] for alias in ("WD", "NU", "AU", "DC")}
        is_blocked = machine.build >= 16299 and service not in machine.exemptions_at_boot
        return not is_blocked and grants(machine.services[service].sddl, token, 0x3C)

    def _read(self) -> Directory:
        return Directory(**self.lab.read().extras.get("domain", {}))

    @contextmanager
    def _edit(self) -> Iterator[Directory]:
        with self.lab.edit() as state:
            directory = self._read()
            yield directory
            state.extras["domain"] = directory.model_dump(mode="json")
