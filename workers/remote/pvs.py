"""Reading a farm, and changing the versions of its vDisks.

Each call is one WinRM command. Its script checks the version's identity and PVS's Can* flags
right before the change. A release or an override that already stands is left as it is.
"""

import re
from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Literal

from workers.remote.errors import RemoteError
from workers.remote.farm_state import (
    Access,
    AuditEntry,
    DeviceState,
    FarmState,
    ServerState,
    StoreState,
    TaskState,
    VDiskState,
    VersionRef,
    VersionState,
)
from workers.remote.transport import Connection, Record

READ_SECONDS = 900
CHANGE_SECONDS = 600
MAX_DESCRIPTION = 250

# A running merge (4), or a number that a later PVS adds, counts as Maintenance: not released.
ACCESS: dict[int, Access] = {0: "production", 3: "production", 6: "test", 7: "test"}
OVERRIDE, MERGING = 3, 4
MERGE_TYPES = (3, 4)
DEVICE_TYPES: dict[int, Access] = {1: "test", 2: "maintenance", 4: "test"}
SERVER_STATUS: dict[int, Literal["up", "down", "unknown"]] = {0: "down", 1: "up"}
REPLICAS = {"0": "current", "1": "missing", "2": "stale", "3": "missing", "4": "stale"}
AUDITED = {
    1016: "delete",
    2049: "merge",
    2050: "revert",
    2051: "release",
    2052: "delete",  # of a maintenance version
    2054: "create",  # from files that were copied in
    2060: "override",
    3005: "create",
}
TASK_STATES: dict[int, Literal["running", "cancelled", "ended"]] = {0: "running", 1: "cancelled"}


def read_farm(
    conn: Connection, vdisk_id: str | None = None, audit_since: datetime | None = None
) -> FarmState:
    """The whole farm. With `vdisk_id`, `.vdisks` holds that vDisk alone, or none if it is gone."""
    since = audit_since and f"{audit_since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    vdisks: list[VDiskState] = []
    devices: list[DeviceState] = []

    def collect(record: Record) -> None:
        if "vdisk" in record:
            vdisks.append(_vdisk(**record["vdisk"]))
        for row in record.get("devices", ()):
            devices.append(
                DeviceState(**row | {"type": DEVICE_TYPES.get(row["type"], "production")})
            )

    farm = conn.run(
        "pvs/read_farm",
        {"vdisk_id": vdisk_id, "audit_since": since, "audited": list(AUDITED)},
        deadline=READ_SECONDS,
        libraries=["Pvs.ps1"],
        on_record=collect,
    )
    servers = [
        ServerState(**row | {"status": SERVER_STATUS.get(row["status"], "unknown")})
        for row in farm["servers"]
    ]
    # Windows spells its name in capitals; PVS keeps it as it was typed.
    answered_by: str = farm["answered_by"]
    names = {server.name.casefold(): server.name for server in servers}
    return FarmState(
        id=farm["id"],
        name=farm["name"],
        answered_by=names.get(answered_by.casefold(), answered_by),
        merges_above=farm["merge_limit"],
        servers=servers,
        stores=[StoreState(**row) for row in farm["stores"]],
        vdisks=vdisks,
        devices=devices,
    )


def _vdisk(
    versions: list[Record], copies: list[Record], audit: list[Record], **fields: Any
) -> VDiskState:
    written: dict[int, str] = defaultdict(str)
    replicas: dict[int, dict[str, str]] = defaultdict(dict)
    for copy in copies:
        replicas[copy["number"]][copy["server"]] = REPLICAS.get(copy["state"], "unreachable")
        written[copy["number"]] = max(written[copy["number"]], copy["written"])
    # A server that has not reported on a version yet must not pass for one that has it.
    unreported = dict.fromkeys((copy["server"] for copy in copies), "missing")
    rows = sorted(versions, key=lambda row: row["number"])
    return VDiskState(
        **fields,
        versions=[
            _version(row, unreported | replicas[row["number"]], written[row["number"]])
            for row in rows
        ],
        audit=[AuditEntry(_utc(it["at"]), it["user"], AUDITED[it["action"]]) for it in audit],
    )


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _version(row: Record, replicas: dict[str, str], written: str) -> VersionState:
    return VersionState(
        number=row["number"],
        created=row["created"],
        created_at=_utc(row["created_at"]),
        access=ACCESS.get(row["access"], "maintenance"),
        is_override=row["access"] == OVERRIDE,
        is_merge=row["type"] in MERGE_TYPES,
        is_merging=row["access"] == MERGING,
        is_merged_away=row["is_replaced"],
        is_pending=row["is_pending"],
        description=row["description"],
        file_name=row["file_name"],
        written_at=_utc(written) if written else None,
        device_count=row["device_count"],
        can=frozenset("_".join(re.findall("[A-Z][a-z]+", f)[1:]).lower() for f in row["flags"]),
        replicas=replicas,
    )


def new_version(conn: Connection, vdisk_id: str, description: str) -> VersionRef:
    """Add a Maintenance version, unless the vDisk has one that is not in Production."""
    _check_description(description)
    version = _change(conn, "new_version", vdisk_id=vdisk_id, description=description)
    return VersionRef(vdisk_id, version["number"], version["created"])


def release_version(conn: Connection, ref: VersionRef, access: Access) -> None:
    if access not in ("test", "production"):
        raise ValueError(f"A version is released to test or production, not to {access!r}.")
    _change(conn, "release_version", ref=asdict(ref), access=access)


def revert_version(conn: Connection, ref: VersionRef, access: str) -> None:
    if access not in ("test", "maintenance"):
        raise ValueError(f"A version is reverted to test or maintenance, not to {access!r}.")
    _change(conn, "revert_version", ref=asdict(ref), access=access)


def start_merge(conn: Connection, top: VersionRef, new_base: bool) -> int | None:
    """Merge into a new version in Test. Gives PVS's task, unless that has ended already."""
    return _change(conn, "merge", ref=asdict(top), new_base=new_base)["task"] or None


def read_task(conn: Connection, task: int) -> TaskState:
    row = _change(conn, "read_task", task=task)
    error = " ".join(re.sub("<[^>]*>", " ", row["error"]).split())  # XML of no stated form
    return TaskState(TASK_STATES.get(row["state"], "ended"), row["percent"], error)


def stop_task(conn: Connection, task: int) -> None:
    _change(conn, "stop_task", task=task)


def describe_version(conn: Connection, ref: VersionRef, text: str) -> None:
    _check_description(text)
    _change(conn, "describe_version", ref=asdict(ref), description=text)


def delete_version(conn: Connection, ref: VersionRef) -> None:
    """Only one that no device runs: merged away, or else the newest and not in Production."""
    _change(conn, "delete_version", ref=asdict(ref))


def set_override(conn: Connection, ref: VersionRef) -> None:
    """Have production devices boot this version instead of the newest."""
    _change(conn, "set_override", ref=asdict(ref))


def clear_override(conn: Connection, vdisk_id: str) -> None:
    _change(conn, "clear_override", vdisk_id=vdisk_id)


def _change(conn: Connection, script: str, **parameters: Any) -> Record:
    return conn.run(f"pvs/{script}", parameters, deadline=CHANGE_SECONDS, libraries=["Pvs.ps1"])


def _check_description(text: str) -> None:
    length = len(text.encode("utf-16-le", "surrogatepass")) // 2  # as Windows counts
    if length > MAX_DESCRIPTION:
        raise RemoteError(
            f"The description has {length} characters, but PVS takes {MAX_DESCRIPTION}. Cut it."
        )
