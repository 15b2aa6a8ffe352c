"""The lab as its builders and the tests see it."""

from datetime import datetime
from pathlib import Path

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
