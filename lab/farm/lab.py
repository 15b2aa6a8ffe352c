"""The lab as its builders and the tests see it."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lab.farm.chain import Chain
from lab.farm.folder import LabFolder
from lab.farm.state import (
    Access,
    Device,
    Farm,
    Fault,
    FaultAction,
    Moment,
    Mount,
    Server,
    Store,
    VDisk,
    Version,
    new_id,
)


@dataclass(frozen=True)
class Endpoint:
    url: str
    username: str
    password: str = field(repr=False)
    ca_certificate: str = field(repr=False)


class Lab(LabFolder):
    """Safe across threads and processes. To build much at once, do it inside one `edit()`."""

    def add_farm(self, name: str, username: str, password: str) -> None:
        with self.edit() as state:
            state.farms[name] = Farm(name, username, password)

    def add_server(self, farm: str, name: str) -> None:
        with self.edit() as state:
            state.servers[name] = Server(name, state.farms[farm].name)

    def add_store(self, farm: str, name: str) -> None:
        with self.edit() as state:
            state.farms[farm].stores[name] = Store(name)

    def add_vdisk(
        self, farm: str, store: str, name: str, created: datetime, description: str = ""
    ) -> Path:
        """Add a vDisk whose version 0 is in Production, and return that version's empty tree."""
        with self.edit() as state:
            base = Version(0, created, "", "production", kind="base")
            store = state.farms[farm].stores[store].name
            state.vdisks[name] = VDisk(name, farm, store, [base], description)
            self.tree(name, 0).mkdir(parents=True, exist_ok=True)
            self.sidecar(name, 0).parent.mkdir(parents=True, exist_ok=True)
        return self.tree(name, 0)

    def add_version(self, vdisk: str, created: datetime, description: str, access: Access) -> int:
        """Add history: a copy of the highest version, already on every server. Gives its number."""
        with self.edit() as state:
            disk = state.vdisks[vdisk]
            number = disk.highest.number + 1
            self.copy_version(vdisk, disk.highest.number, number)
            disk.versions.append(Version(number, created, description, access))
        return number

    def add_device(
        self,
        farm: str,
        name: str,
        collection: str,
        type: Access,
        vdisk: str,
        running_version: int | None = None,
    ) -> None:
        with self.edit() as state:
            state.farms[farm].collections.setdefault(collection, new_id())
            state.devices[name] = Device(name, farm, collection, type, vdisk, running_version)

    def endpoint(self, server: str, patience: float = 60) -> Endpoint:
        """How to reach a server, once it exists and listens."""
        gives_up_at = time.monotonic() + patience
        while not self._is_listening(server):
            if time.monotonic() > gives_up_at:
                raise TimeoutError(f"Nothing serves {server}. Start 'python -m lab serve'.")
            time.sleep(0.02)
        state = self.read()
        farm = state.farms[state.servers[server].farm]
        url = f"https://127.0.0.1:{state.servers[server].port}/wsman"
        return Endpoint(url, farm.username, farm.password, self.ca_file.read_text())

    def addresses(self, farm: str) -> dict[str, str]:
        """Each server's URL. They share a host and differ by port, so no FQDN tells them."""
        return {it.name: self.endpoint(it.name).url for it in self.read().servers_of(farm)}

    def _is_listening(self, name: str) -> bool:
        server = self.read().servers.get(name)
        if server is None or not server.port:
            return False
        # The port may be that of an earlier start, and another program's by now.
        tls = ssl.create_default_context(cafile=self.ca_file)
        try:
            with socket.create_connection(("127.0.0.1", server.port), timeout=1) as connection:
                tls.wrap_socket(connection, server_hostname="127.0.0.1").close()
        except OSError:
            return False
        return True

    @contextmanager
    def console(self, vdisk: str, user: str = "LAB\\console-admin") -> Iterator[Chain]:
        """Change a vDisk's versions behind the portal's back, by PVS's rules."""
        with self.edit() as state:
            disk = state.vdisks[vdisk]
            chain = Chain(self, state, disk, state.servers_of(disk.farm)[0].name)
            chain.user = user
            yield chain

    def release(self, vdisk: str, access: Access) -> None:
        """Release the highest version from the console."""
        with self.console(vdisk) as chain:
            chain.release(chain.vdisk.highest, access)

    def boot(self, device: str, version: int | None = None) -> int:
        """Boot this version, or else the one that PVS gives production devices."""
        with self.console(self.read().devices[device].vdisk) as chain:
            return chain.boot(chain.state.devices[device], version)

    def shut_down(self, device: str) -> None:
        with self.edit() as state:
            stopped = state.devices[device]
            stopped.running_version = None
            stopped.assign(stopped.assignments)

    def set_up(self, server: str, is_up: bool) -> None:
        """A server that is down closes every connection, and PVS reports it down."""
        with self.edit() as state:
            state.servers[server].is_up = is_up

    def set_free_space(self, farm: str, store: str, free_mb: int) -> None:
        with self.edit() as state:
            state.farms[farm].stores[store].free_mb = free_mb

    def set_replication_lag(self, seconds: float | None) -> None:
        """How long a write takes to reach the other servers. None stalls it."""
        with self.edit() as state:
            for vdisk in state.vdisks.values():
                for version in vdisk.versions:
                    if state.is_replicated(version):
                        version.written_on = ""  # a longer lag takes back nothing that has arrived
            state.replication_lag = seconds

    def mounts(self, server: str) -> list[Mount]:
        mount = self.read().servers[server].mount
        return [mount] if mount else []

    def fault(
        self,
        at: str,
        action: FaultAction = "fail",
        *,
        when: Moment = "before",
        code: int = 0,
        server: str | None = None,
        skip: int = 0,
        times: int = 1,
    ) -> None:
        """Misbehave at a script or a call, `times` times, after letting `skip` of them pass."""
        with self.edit() as state:
            state.faults.append(Fault(at, action, when, code, server, skip, times))

    def take_fault(self, at: str, server: str, when: Moment = "before") -> Fault | None:
        """The fault that is due at this point, if any. Asking uses it up."""

        def first_match(faults: list[Fault]) -> Fault | None:
            here = (f for f in faults if (f.at, f.when) == (at, when))
            return next((fault for fault in here if fault.server in (None, server)), None)

        if not first_match(self.read().faults):
            return None
        with self.edit() as state:
            fault = first_match(state.faults)
            if fault is None:
                return None
            if fault.skip:
                fault.skip -= 1
                return None
            fault.times -= 1
            if not fault.times:
                state.faults.remove(fault)
            return fault

    def clear_faults(self) -> None:
        with self.edit() as state:
            state.faults.clear()
