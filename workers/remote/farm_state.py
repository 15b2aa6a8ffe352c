"""A farm as PVS reports it. Ids are PVS's GUIDs, in lower case."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Access = Literal["maintenance", "test", "production"]


@dataclass(frozen=True)
class ServerState:
    id: str
    name: str
    fqdn: str
    site: str
    status: Literal["up", "down", "unknown"]


@dataclass(frozen=True)
class StoreState:
    id: str
    name: str
    path: str
    free_mb: int | None  # as the answering server sees it; None when it cannot


@dataclass(frozen=True)
class VersionState:
    number: int
    created: str  # exactly as PVS spells it: with the number, the version's identity
    created_at: datetime  # aware
    access: Access
    is_override: bool
    is_merge: bool
    is_merging: bool
    is_merged_away: bool
    is_pending: bool
    description: str
    file_name: str
    written_at: datetime | None
    device_count: int
    can: frozenset[str]  # the Can* flags that hold: promote, delete, override, revert_test, ...
    replicas: dict[str, str]  # by server name: current, missing, stale or unreachable


@dataclass(frozen=True)
class AuditEntry:
    at: datetime
    user: str
    action: str  # create, release, revert, merge, override or delete


@dataclass(frozen=True)
class VDiskState:
    id: str  # of the disk locator
    name: str
    site: str
    store_id: str
    description: str
    size: int
    is_private: bool
    versions: list[VersionState]  # lowest first
    audit: list[AuditEntry]  # empty where PVS keeps no audit trail


@dataclass(frozen=True)
class DeviceState:
    id: str
    name: str
    collection: str
    type: Access  # the kind of version that it boots
    vdisk_id: str | None  # running, or else assigned
    version: int | None  # None when not running


@dataclass(frozen=True)
class FarmState:
    id: str
    name: str
    answered_by: str  # name of the server that ran the script
    merges_above: int | None  # None if PVS never merges by itself
    servers: list[ServerState]
    stores: list[StoreState]
    vdisks: list[VDiskState]
    devices: list[DeviceState]


@dataclass(frozen=True)
class VersionRef:
    """Names one version beyond doubt, though PVS reuses numbers."""

    vdisk_id: str
    number: int
    created: str


@dataclass(frozen=True)
class TaskState:
    state: Literal["running", "cancelled", "ended"]
    percent: int
    error: str
