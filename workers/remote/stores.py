"""Files in stores, the settings of vDisks, and which device boots which vDisk."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from workers.remote.errors import ScriptFailed
from workers.remote.farm_state import VersionRef
from workers.remote.transport import Connection, Record

SHORT_SECONDS = 900
COPY_SECONDS = 7 * 3600  # WinRM ends a shell after eight hours


@dataclass(frozen=True)
class Account:
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Source:
    """A folder to copy from, as the server that copies reaches it."""

    folder: str
    account: Account


@dataclass(frozen=True)
class NewVDisk:
    store: str
    name: str
    staging: str  # a folder of its own in the store, while it is made
    marker: str  # goes in its description, to know it again


@dataclass(frozen=True)
class Assignment:
    id: str
    name: str
    site: str
    collection: str
    vdisk_ids: list[str]


def read_folders(conn: Connection, store: str, servers: Sequence[str]) -> dict[str, str]:
    """The store's path on each of these servers."""
    return _run(conn, "read_folders", store=store, servers=list(servers))


def read_chain(conn: Connection, ref: VersionRef) -> list[str]:
    """The names of the files that the version is made of, base first."""
    return list(_run(conn, "read_chain", ref=asdict(ref))["files"])


def read_settings(conn: Connection, vdisk_id: str) -> Record:
    """Cache, licence, machine password and load balancing, under PVS's own names."""
    return _run(conn, "read_settings", vdisk_id=vdisk_id)


def flatten(conn: Connection, new: NewVDisk, source: Source, files: Sequence[str]) -> None:
    """Make one disk of a chain, in the staging folder. Refuses a name that is taken."""
    chain = {"source": asdict(source), "files": list(files), "format": _format(files)}
    _run(conn, "flatten", COPY_SECONDS, **asdict(new), **chain, account=_account(conn))


def register(
    conn: Connection, new: NewVDisk, files: Sequence[str], site: str, text: str, settings: Record
) -> str:
    """Make a disabled vDisk of what `flatten` left. Gives its id."""
    made = _run(
        conn,
        "register",
        **asdict(new),
        format=_format(files),
        site=site,
        description=f"{text} {new.marker}",
        settings=settings,
        account=_account(conn),
    )
    if names := sorted(name for name, it in settings.items() if made["settings"][name] != it):
        raise ScriptFailed(
            f"PVS did not take the settings {', '.join(names)} for {new.name}. "
            "Check that they are valid on this farm, then try again."
        )
    return str(made["id"])


def remove_copy(conn: Connection, new: NewVDisk, vdisk_id: str) -> bool:
    """False if it stays, since a device runs it or is assigned to it."""
    result = _run(conn, "remove_copy", **asdict(new), vdisk_id=vdisk_id, account=_account(conn))
    return not result["is_in_use"]


def remove_replicas(conn: Connection, new: NewVDisk, disk_files: Sequence[str]) -> None:
    files = [name for disk_file in disk_files for name in _with_properties(disk_file)]
    _run(conn, "remove_replicas", **asdict(new), files=files, account=_account(conn))


def replicate(
    conn: Connection, ref: VersionRef, store: str, disk_file: str, source: Source
) -> list[Record]:
    """Bring a version to this server. Gives the name and reason of a file that was left."""
    left: list[Record] = []
    parameters = {
        "ref": asdict(ref),
        "store": store,
        "staging": f"pvs-portal-replica-{ref.vdisk_id}",
        "files": _with_properties(disk_file),
        "source": asdict(source),
        "account": _account(conn),
    }
    conn.run(
        "stores/replicate",
        parameters,
        deadline=COPY_SECONDS,
        libraries=_LIBRARIES,
        on_record=left.append,
    )
    return left


def check(conn: Connection, places: Sequence[tuple[str, str]]) -> tuple[list[int], list[Record]]:
    """The free MB of each (store, server), or -1; and the vdisk_id and device of stale locks."""
    asked = [{"store": store, "server": server} for store, server in places]
    found = _run(conn, "check", places=asked)
    return found["free_mb"], found["locks"]


def read_assignments(conn: Connection) -> list[Assignment]:
    return [Assignment(**row) for row in _run(conn, "read_assignments")["devices"]]


def assign(
    conn: Connection,
    devices: Sequence[Assignment],
    wanted: Mapping[str, Sequence[str]],
    enable: VersionRef | None = None,
    access: str = "",
) -> None:
    """Give each device its `wanted` vDisks, by id.

    With `enable`, first check that this version has that access, and let its vDisk be booted.
    """
    grouped = defaultdict(list)
    for device in devices:
        if sorted(wanted[device.id]) != sorted(device.vdisk_ids):
            grouped[tuple(device.vdisk_ids), tuple(wanted[device.id])].append(device.id)
    groups = [
        {"before": before, "vdisk_ids": after, "device_ids": ids}
        for (before, after), ids in grouped.items()
    ]
    _run(conn, "assign", groups=groups, enable=enable and asdict(enable), access=access)


_LIBRARIES = ("Pvs.ps1", "Stores.ps1")


def _run(conn: Connection, script: str, seconds: int = SHORT_SECONDS, **parameters: Any) -> Record:
    return conn.run(f"stores/{script}", parameters, deadline=seconds, libraries=_LIBRARIES)


def _account(conn: Connection) -> Record:
    return asdict(Account(conn.endpoint.username, conn.endpoint.password))


def _format(files: Sequence[str]) -> str:
    return "vhdx" if files[0].lower().endswith("x") else "vhd"


def _with_properties(disk_file: str) -> list[str]:
    return [disk_file, f"{disk_file.rpartition('.')[0]}.pvp"]
