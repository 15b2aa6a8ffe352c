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
    DeviceState,
    FarmState,
    ServerState,
    StoreState,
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
OVERRIDE = 3
MERGE_TYPES = (3, 4)
DEVICE_TYPES: dict[int, Access] = {1: "test", 2: "maintenance", 4: "test"}
SERVER_STATUS: dict[int, Literal["up", "down", "unknown"]] = {0: "down", 1: "up"}
REPLICAS = {"0": "current", "1": "missing", "2": "stale", "3": "missing", "4": "stale"}


def read_farm(conn: Connection, vdisk_id: str | None = None) -> FarmState:
    """The whole farm. With `vdisk_id`, `.vdisks` holds that vDisk alone, or none if it is gone."""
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
        {"vdisk_id": vdisk_id},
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
        servers=servers,
        stores=[StoreState(**row) for row in farm["stores"]],
        vdisks=vdisks,
        devices=devices,
    )


def _vdisk(versions: list[Record], copies: list[Record], **fields: Any) -> VDiskState:
    replicas: dict[int, dict[str, str]] = defaultdict(dict)
    for copy in copies:
        replicas[copy["number"]][copy["server"]] = REPLICAS.get(copy["state"], "unreachable")
    # A server that has not reported on a version yet must not pass for one that has it.
    unreported = dict.fromkeys((copy["server"] for copy in copies), "missing")
    rows = sorted(versions, key=lambda row: row["number"])
    return VDiskState(
        **fields, versions=[_version(row, unreported | replicas[row["number"]]) for row in rows]
    )


def _version(row: Record, replicas: dict[str, str]) -> VersionState:
    return VersionState(
        number=row["number"],
        created=row["created"],
        created_at=datetime.fromisoformat(row["created_at"]).replace(tzinfo=UTC),
        access=ACCESS.get(row["access"], "maintenance"),
        is_override=row["access"] == OVERRIDE,
        is_merge=row["type"] in MERGE_TYPES,
        is_pending=row["is_pending"],
        description=row["description"],
        file_name=row["file_name"],
        device_count=row["device_count"],
        can=frozenset("_".join(re.findall("[A-Z][a-z]+", f)[1:]).lower() for f in row["flags"]),
        replicas=replicas,
    )


def new_version(conn: Connection, vdisk_id: str, description: str) -> VersionRef:
    """Add a Maintenance version, unless the vDisk has one that is not in Production."""
    _check_description(description)
    version = _change(conn, "new_version", vdisk_id=vdisk_id, description=description)
    return VersionRef(vdisk_id, version["number"], version["created"])


def release_version(
    conn: Connection, ref: VersionRef, access: Access, scheduled_for: datetime | None = None
) -> None:
    """With `scheduled_for`, PVS holds the version as pending until that minute."""
    if access not in ("test", "production"):
        raise ValueError(f"A version is released to test or production, not to {access!r}.")
    moment = scheduled_for and f"{scheduled_for.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    _change(conn, "release_version", ref=asdict(ref), access=access, scheduled_for=moment)


def describe_version(conn: Connection, ref: VersionRef, text: str) -> None:
    _check_description(text)
    _change(conn, "describe_version", ref=asdict(ref), description=text)


def delete_version(conn: Connection, ref: VersionRef) -> None:
    """Delete it only if it is the newest, is not in Production, and no device runs it."""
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
