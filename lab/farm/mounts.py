"""Attaching a version to a server: by PVS (Mount-PvsDisk) or by Windows (Mount-DiskImage).

The versions of a vDisk share a disk signature, so a server takes one image at a time. Each
image has a System Reserved partition before the one that holds Windows.
"""

from pathlib import PureWindowsPath

from lab.calls import CallFailed
from lab.farm.chain import Chain, refuse
from lab.farm.cmdlets import Call, Row, cmdlet
from lab.farm.errors import PvsRefusal
from lab.farm.reading import DISK_BYTES, locator_row
from lab.farm.state import Mount, Version, new_id

DISK_NUMBER = 2
RESERVED_BYTES = 500 << 20
NOT_FOUND, DENIED, IN_USE, NO_PROVIDER = 2, 5, 32, 50
WINRM_LIMITS = {
    "MaxEnvelopeSizekb": 150,
    "MaxMemoryPerShellMB": 1024,
    "MaxShellsPerUser": 30,
    "MaxProcessesPerShell": 25,
}


def _image_path(chain: Chain, version: Version) -> str:
    folder = chain.farm.stores[chain.vdisk.store].path_on(chain.server)
    return str(PureWindowsPath(folder, chain.vdisk.file_name(version)))


def _attach(
    chain: Chain, version: Version, *, read_only: bool, is_mapped: bool, has_letters: bool
) -> None:
    def roots(letter: str) -> list[str]:
        return [f"{letter}:\\"] * has_letters + [f"\\\\?\\Volume{{{new_id()}}}\\"]

    chain.state.servers[chain.server].mount = Mount(
        vdisk=chain.vdisk.name,
        number=version.number,
        tree=chain.folder.tree(chain.vdisk.name, version.number),
        read_only=read_only,
        is_mapped=is_mapped,
        image_path=_image_path(chain, version),
        roots=roots("F"),
        reserved_roots=roots("E"),
    )


def _detach(call: Call, mount: Mount) -> None:
    call.server().mount = None
    if not mount.read_only:
        chain = call.chain_of(call.state.vdisks[mount.vdisk])
        chain.note_write(chain.find(mount.number))


@cmdlet("Mount-PvsDisk", changes=True)
def map_disk(call: Call) -> str:
    chain = call.chain()
    version = chain.vdisk.highest
    is_writable = version.access == "maintenance" or chain.vdisk.is_private
    refuse(85 if call.server().mount else 199 if chain.mapped_on else 0)
    refuse(0 if call.state.copy_on(chain.server, version) == "current" else 61)
    if version.access == "maintenance":
        refuse(chain.why_not_touch(version))
    _attach(chain, version, read_only=not is_writable, is_mapped=True, has_letters=True)
    return "E"  # the first volume, which is not the one with Windows


@cmdlet("Dismount-PvsDisk", changes=True)
def unmap_disk(call: Call) -> None:
    mount = call.server().mount
    if mount is None or not mount.is_mapped:
        raise PvsRefusal(17)
    _detach(call, mount)


@cmdlet("Get-PvsMountedDisk")
def get_mapped_disk(call: Call) -> list[Row]:
    mount = call.server().mount
    if mount is None or not mount.is_mapped:
        return []
    return [locator_row(call.chain_of(call.state.vdisks[mount.vdisk]))]


def _find_image(call: Call) -> tuple[Chain, Version]:
    path = PureWindowsPath(call.arguments["ImagePath"])
    if path.suffix.lower() not in (".vhd", ".vhdx") and "StorageType" not in call.arguments:
        raise CallFailed("No virtual disk provider knows this kind of file.", NO_PROVIDER)
    return _find_file(call, path)


def _find_file(call: Call, path: PureWindowsPath) -> tuple[Chain, Version]:
    if path.drive.startswith("\\\\"):  # no sign-in of the lab's can make the second hop
        raise CallFailed("Access is denied.", DENIED)
    for vdisk in call.vdisks:
        if path.name.casefold().startswith(vdisk.name.casefold()):
            chain = call.chain_of(vdisk)
            for version in vdisk.versions:
                is_here = call.state.copy_on(chain.server, version) != "missing"
                if is_here and PureWindowsPath(_image_path(chain, version)) == path:
                    return chain, version
    raise CallFailed("The system cannot find the file specified.", NOT_FOUND)


@cmdlet("Get-Item")
def get_file(call: Call) -> Row:
    path = PureWindowsPath(call.arguments["LiteralPath"])
    if path.parts[0] == "WSMan:":
        return {"Value": str((WINRM_LIMITS | call.server().winrm)[path.name])}
    return {"Name": path.name, "LastWriteTimeUtc": _find_file(call, path)[1].written_at}


def _attached(call: Call) -> Mount | None:
    path = _image_path(*_find_image(call))
    mount = call.server().mount
    return mount if mount and not mount.is_mapped and mount.image_path == path else None


@cmdlet("Mount-DiskImage")
def mount_image(call: Call) -> Row:
    read_only = call.arguments.get("Access") == "ReadOnly"
    with call.caller.lab.edit() as call.state:
        chain, version = _find_image(call)
        if call.server().mount:
            raise CallFailed("Another image is attached to this server.", IN_USE)
        has_writer = version.access == "maintenance" and bool(
            chain.running[version.number] or chain.mapped_on
        )
        if has_writer or (not read_only and chain.running[version.number]):
            raise CallFailed("The file is being used by another process.", IN_USE)
        has_letters = not call.arguments.get("NoDriveLetter")
        _attach(chain, version, read_only=read_only, is_mapped=False, has_letters=has_letters)
    if not read_only:  # Windows writes to a volume merely by mounting it
        call.caller.lab.log(chain.server, "change", "Mount-DiskImage", call.arguments)
    return get_image(call)


@cmdlet("Dismount-DiskImage")
def dismount_image(call: Call) -> Row:
    with call.caller.lab.edit() as call.state:
        if mount := _attached(call):
            _detach(call, mount)
    return get_image(call)


@cmdlet("Get-DiskImage")
def get_image(call: Call) -> Row:
    mount = _attached(call)
    return {
        "ImagePath": call.arguments["ImagePath"],
        "Attached": mount is not None,
        "Number": DISK_NUMBER if mount else None,
        "DevicePath": f"\\\\.\\PHYSICALDRIVE{DISK_NUMBER}" if mount else None,
        "Size": DISK_BYTES,
    }


def _matching(call: Call, rows: list[Row]) -> list[Row]:
    """The rows that fit every argument. Like Windows, this fails when asked for what is absent."""
    wanted = {name: str(value).casefold() for name, value in call.arguments.items()}
    found = [row for row in rows if all(str(row[n]).casefold() == v for n, v in wanted.items())]
    if wanted and not found:
        raise CallFailed(f"No objects were found with {call.arguments}.", NOT_FOUND)
    return found


@cmdlet("Get-Disk")
def get_disks(call: Call) -> list[Row]:
    own = {"IsOffline": False, "IsReadOnly": False, "Size": DISK_BYTES, "Location": "PCI slot 0"}
    disks = [own | {"Number": number, "IsBoot": number == 0} for number in range(DISK_NUMBER)]
    if mount := call.server().mount:
        attached = {"Number": DISK_NUMBER, "IsBoot": False, "IsReadOnly": mount.read_only}
        disks.append(own | attached | {"Location": mount.image_path})
    return _matching(call, disks)


@cmdlet("Get-Partition")
def get_partitions(call: Call) -> list[Row]:
    def partition(disk: int, number: int, roots: list[str], size: int) -> Row:
        return {
            "DiskNumber": disk,
            "PartitionNumber": number,
            "DriveLetter": roots[0][0] if roots[0][0].isalpha() else "\0",
            "AccessPaths": roots,
            "Size": size,
        }

    partitions = [partition(0, 1, ["C:\\"], DISK_BYTES), partition(1, 1, ["D:\\"], DISK_BYTES)]
    if mount := call.server().mount:
        partitions += [
            partition(DISK_NUMBER, 1, mount.reserved_roots, RESERVED_BYTES),
            partition(DISK_NUMBER, 2, mount.roots, DISK_BYTES - RESERVED_BYTES),
        ]
    return _matching(call, partitions)
