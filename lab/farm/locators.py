"""The PVS cmdlets that add and remove vDisks, set them up, and assign them to devices."""

import json
import shutil
import subprocess
import time
from datetime import UTC, datetime

from lab.farm.chain import refuse
from lab.farm.cmdlets import Call, Row, cmdlet
from lab.farm.errors import PvsRefusal
from lab.farm.reading import locator_row
from lab.farm.state import Device, VDisk, Version
from lab.farm.stores import store_folder


@cmdlet("Get-PvsDisk")
def get_disk(call: Call) -> list[Row]:
    vdisk = call.chain().vdisk
    return [vdisk.disk_settings | ({"WriteCacheType": 0} if vdisk.is_private else {})]


@cmdlet("Set-PvsDisk", changes=True)
def set_disk(call: Call) -> None:
    chain = call.chain()
    refuse(101 if chain.running else 0)
    _update(chain.vdisk.disk_settings, call)
    chain.vdisk.is_private = chain.vdisk.disk_settings["WriteCacheType"] == 0


@cmdlet("Set-PvsDiskLocator", changes=True)
def set_locator(call: Call) -> None:
    _update(call.chain().vdisk.locator_settings, call)


def _update(settings: Row, call: Call) -> None:
    settings |= {name: value for name, value in call.arguments.items() if name in settings}


@cmdlet("New-PvsDiskLocator", changes=True)
def new_locator(call: Call) -> list[Row]:
    lab, arguments, store = call.caller.lab, call.arguments, call.store().name
    name, suffix = arguments["DiskLocatorName"], "vhdx" if arguments.get("VHDX") else "vhd"
    file = store_folder(lab, call.caller.server, store) / f"{name}.{suffix}"
    refuse(96 if name in call.state.vdisks else 0 if file.exists() else 59)
    note = json.loads(file.read_text())
    source = note["vdisk"], note["number"]
    lab.remove_version(name, 0)
    for place in (lab.tree, lab.sidecar):
        place(name, 0).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["cp", "--archive", "--reflink=auto", lab.tree(*source), lab.tree(name, 0)], check=True
    )
    if lab.sidecar(*source).exists():
        shutil.copyfile(lab.sidecar(*source), lab.sidecar(name, 0))

    base = Version(0, datetime.now(UTC).replace(microsecond=0), "", "production", kind="base")
    base.written_on, base.written_at = call.caller.server, time.time()
    vdisk = VDisk(name, call.farm.name, store, [base], arguments.get("Description", ""))
    vdisk.is_private = arguments.get("NewDiskWriteCacheType", "0") == "0"
    _update(vdisk.locator_settings, call)
    vdisk.locator_settings["Enabled"] = not arguments.get("Disabled")
    call.state.vdisks[name] = vdisk
    return [locator_row(call.chain_of(vdisk))]


@cmdlet("Remove-PvsDiskLocator", changes=True)
def remove_locator(call: Call) -> None:
    chain, lab = call.chain(), call.caller.lab
    vdisk = chain.vdisk
    is_assigned = any(vdisk.name in device.assignments for device in _devices(call))
    refuse(101 if chain.running or is_assigned else 199 if chain.mapped_on else 0)
    if call.arguments.get("DeleteDiskFile"):  # on this server only
        folder = store_folder(lab, call.caller.server, vdisk.store)
        for version in vdisk.versions:
            file = folder / vdisk.file_name(version)
            file.unlink(missing_ok=True)
            file.with_suffix(".pvp").unlink(missing_ok=True)
            lab.remove_version(vdisk.name, version.number)
    del call.state.vdisks[vdisk.name]


def _devices(call: Call) -> list[Device]:
    return [device for device in call.state.devices.values() if device.farm == call.farm.name]


@cmdlet("Get-PvsDevice")
def get_devices(call: Call) -> list[Row]:
    only = call.chain().vdisk.name if "DiskLocatorId" in call.arguments else None
    return [
        {
            "DeviceId": device.id,
            "DeviceName": device.name,
            "SiteName": call.farm.site,
            "CollectionName": device.collection,
            "Password": device.id[:8],
        }
        for device in _devices(call)
        if only is None or only in device.assignments
    ]


def _named_devices(call: Call) -> list[Device]:
    by_id = {device.id: device for device in _devices(call)}
    if not set(call.arguments["DeviceId"]) <= by_id.keys():
        raise PvsRefusal(3)
    return [by_id[id] for id in call.arguments["DeviceId"]]


@cmdlet("Add-PvsDiskLocatorToDevice", changes=True)
def assign(call: Call) -> None:
    name = call.chain().vdisk.name
    for device in _named_devices(call):
        others = [] if call.arguments.get("RemoveExisting") else device.assignments
        device.assign([*(other for other in others if other != name), name])


@cmdlet("Remove-PvsDiskLocatorFromDevice", changes=True)
def unassign(call: Call) -> None:
    name = call.chain().vdisk.name
    for device in _named_devices(call):
        device.assign([other for other in device.assignments if other != name])
