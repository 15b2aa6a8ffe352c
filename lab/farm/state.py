"""What the lab's farms consist of. Names of servers, vDisks and devices are unique in a lab."""

import time
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

Access = Literal["maintenance", "test", "production"]
FaultAction = Literal["drop", "hang", "fail"]
Moment = Literal["before", "after"]
EventKind = Literal["shell", "command", "change", "secret"]


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass
class Store:
    name: str
    free_mb: int = 500_000
    server_paths: dict[str, str] = field(default_factory=dict)  # in place of the default path
    id: str = field(default_factory=new_id)

    @property
    def path(self) -> str:
        return f"D:\\Stores\\{self.name}"

    def path_on(self, server: str) -> str:
        return self.server_paths.get(server, self.path)


@dataclass
class AuditEntry:
    at: datetime
    user: str  # DOMAIN\name
    action: int
    vdisk: str


@dataclass
class Task:
    """A merge that takes its time."""

    vdisk: str
    state: Literal["running", "cancelled", "ended"] = "running"
    percent: int = 0
    error: str = ""


@dataclass
class Farm:
    name: str
    username: str
    password: str
    stores: dict[str, Store] = field(default_factory=dict)
    collections: dict[str, str] = field(default_factory=dict)  # ids by name
    automatic_merge: bool = False
    max_versions: int = 5
    holds_merges: bool = False  # each then runs until `Chain.end_merge`
    tasks: list[Task] = field(default_factory=list)  # ids count from 1
    is_audited: bool = False
    audit: list[AuditEntry] = field(default_factory=list)
    is_administrator: bool = True  # the account, of the farm
    id: str = field(default_factory=new_id)
    site_id: str = field(default_factory=new_id)

    @property
    def site(self) -> str:
        return f"{self.name} site"


@dataclass
class Mount:
    vdisk: str
    number: int
    tree: Path
    read_only: bool
    is_mapped: bool  # by Mount-PvsDisk; PVS knows nothing of Mount-DiskImage
    image_path: str
    roots: list[str]  # of the Windows volume, such as E:\ and \\?\Volume{guid}\
    reserved_roots: list[str]  # of the System Reserved volume, which holds no Windows


@dataclass
class Server:
    name: str
    farm: str
    is_up: bool = True
    is_streaming: bool = True  # its Stream Service runs
    has_console: bool = True  # the PVS console, which brings the snap-in
    winrm: dict[str, int] = field(default_factory=dict)  # limits, in place of Windows' defaults
    port: int = 0
    mount: Mount | None = None
    id: str = field(default_factory=new_id)


@dataclass
class Version:
    number: int
    created: datetime
    description: str
    access: Access
    kind: Literal["base", "manual", "merge", "merge_base"] = "manual"
    scheduled: datetime | None = None
    is_merged_away: bool = False
    task: int = 0  # while it is being merged
    # The last write: where it happened, when, and how the other servers' copies look meanwhile.
    written_on: str = ""
    written_at: float = 0.0
    elsewhere: Literal["missing", "stale"] = "missing"
    copied_to: dict[str, float] = field(default_factory=dict)  # by server, the write that it has


DISK_SETTINGS = {
    "WriteCacheType": 9,
    "WriteCacheSize": 512,
    "LicenseMode": 0,
    "AdPasswordEnabled": False,
    "HaEnabled": True,
    "PrinterManagementEnabled": False,
}
LOCATOR_SETTINGS = {
    "Enabled": True,
    "ServerName": "",
    "RebalanceEnabled": False,
    "RebalanceTriggerPercent": 25,
    "SubnetAffinity": 0,
}


@dataclass
class VDisk:
    name: str
    farm: str
    store: str
    versions: list[Version]  # lowest first
    description: str = ""
    is_private: bool = False
    override: int | None = None
    last_created: datetime | None = None  # outlives a deleted version
    disk_settings: dict[str, Any] = field(default_factory=DISK_SETTINGS.copy)
    locator_settings: dict[str, Any] = field(default_factory=LOCATOR_SETTINGS.copy)
    stale_locks: list[str] = field(default_factory=list)  # names of devices that crashed
    id: str = field(default_factory=new_id)

    @property
    def highest(self) -> Version:
        return self.versions[-1]

    def version(self, number: int) -> Version | None:
        return next((version for version in self.versions if version.number == number), None)

    def file_name(self, version: Version) -> str:
        if version.kind == "base":
            return f"{self.name}.vhdx"
        return f"{self.name}.{version.number}.{'vhdx' if version.kind == 'merge_base' else 'avhdx'}"


@dataclass
class Device:
    name: str
    farm: str
    collection: str
    type: Access
    vdisk: str
    running_version: int | None
    id: str = field(default_factory=new_id)
    reassigned: list[str] | None = None  # it goes on running `vdisk` until it is shut down

    @property
    def assignments(self) -> list[str]:
        return [self.vdisk] if self.reassigned is None else self.reassigned

    def assign(self, vdisks: list[str]) -> None:
        self.reassigned = vdisks
        if vdisks and self.running_version is None:
            self.vdisk = vdisks[0]


@dataclass
class Fault:
    at: str  # the name of a script, or of a call such as a cmdlet
    action: FaultAction
    when: Moment
    code: int
    server: str | None
    skip: int
    times: int


@dataclass
class Event:
    server: str
    kind: EventKind
    name: str
    arguments: dict[str, Any]


@dataclass
class State:
    farms: dict[str, Farm] = field(default_factory=dict)
    servers: dict[str, Server] = field(default_factory=dict)
    vdisks: dict[str, VDisk] = field(default_factory=dict)
    devices: dict[str, Device] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    replication_lag: float | None = 1.0  # seconds; None while stalled
    extras: dict[str, Any] = field(default_factory=dict)  # JSON, under the name of its module

    def servers_of(self, farm: str) -> list[Server]:
        return [server for server in self.servers.values() if server.farm == farm]

    def is_replicated(self, version: Version) -> bool:
        lag, age = self.replication_lag, time.time() - version.written_at
        return not version.written_on or (lag is not None and age >= lag)

    def copy_on(self, server: str, version: Version) -> Literal["current", "missing", "stale"]:
        was_copied = version.copied_to.get(server) == version.written_at
        is_current = was_copied or server == version.written_on or self.is_replicated(version)
        return "current" if is_current else version.elsewhere
