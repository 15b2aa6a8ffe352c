"""The Get-Pvs* cmdlets. Each gives a list of rows, named and numbered as PVS does."""

from datetime import UTC, datetime

from lab.calls import Caller, CallFailed, handler
from lab.farm.chain import Chain, is_pending
from lab.farm.cmdlets import NO_ID, Call, Row, cmdlet
from lab.farm.state import Device, Version

DISK_BYTES = 60 << 30
DEVICE_TYPES = {"production": 0, "test": 1, "maintenance": 2}
VERSION_TYPES = {"base": 0, "manual": 1, "merge": 3, "merge_base": 4}
ACCESS = {"production": 0, "maintenance": 1, "test": 7}
MERGE_ACCESS = {"production": 0, "maintenance": 5, "test": 6}
OVERRIDE, MERGING = 3, 4
FARM_ADMINISTRATOR, READ_ONLY = 100, 999
INVENTORY_STATES = {"current": "0", "missing": "1", "stale": "2"}
UNREACHABLE = "5"


@handler("Import-PvsSnapIn")
def import_snap_in(caller: Caller, arguments: Row) -> None:
    if not caller.lab.read().servers[caller.server].has_console:
        raise CallFailed(f"No valid module file was found at '{arguments['Name']}'.", 2)


@cmdlet("Get-PvsFarm")
def get_farm(call: Call) -> list[Row]:
    farm = call.farm
    return [
        {
            "FarmId": farm.id,
            "FarmName": farm.name,
            "Role": FARM_ADMINISTRATOR if farm.is_administrator else READ_ONLY,
            "AuditingEnabled": farm.is_audited,
            "AutomaticMergeEnabled": farm.automatic_merge,
            "MaxVersions": farm.max_versions,
            "MergeMode": 2,
        }
    ]


@cmdlet("Get-PvsServer")
def get_servers(call: Call) -> list[Row]:
    return [
        {
            "ServerId": server.id,
            "ServerName": server.name,
            "ServerFqdn": "127.0.0.1",  # so that nothing is ever sought beyond loopback
            "SiteId": call.farm.site_id,
            "SiteName": call.farm.site,
            "Active": int(server.is_up and server.is_streaming),
        }
        for server in call.servers
    ]


@cmdlet("Get-PvsStore")
def get_stores(call: Call) -> list[Row]:
    stores = [call.store()] if "StoreName" in call.arguments else call.farm.stores.values()
    return [{"StoreId": store.id, "StoreName": store.name, "Path": store.path} for store in stores]


@cmdlet("Get-PvsServerStore")
def get_server_store(call: Call) -> list[Row]:
    server, store = call.server(), call.store()
    path = store.server_paths.get(server.name, "")
    return [{"ServerId": server.id, "StoreId": store.id, "Path": path}]


@cmdlet("Get-PvsStoreFreeSpace")
def get_free_space(call: Call) -> int:
    return call.store().free_mb


@cmdlet("Get-PvsDiskLocator")
def get_locators(call: Call) -> list[Row]:
    return [locator_row(chain) for chain in _chains(call)]


@cmdlet("Get-PvsDiskInfo")
def get_disk_info(call: Call) -> list[Row]:
    return [
        locator_row(chain)
        | {
            "WriteCacheType": 0 if chain.vdisk.is_private else 9,
            "DiskSize": DISK_BYTES,
            "VHDX": True,
            "DeviceCount": chain.running.total(),
            "Locked": bool(chain.running or chain.mapped_on or chain.vdisk.stale_locks),
        }
        for chain in _chains(call)
    ]


def _chains(call: Call) -> list[Chain]:
    if "DiskLocatorId" in call.arguments:
        return [call.chain()]
    return [call.chain_of(vdisk) for vdisk in call.vdisks]


def locator_row(chain: Chain) -> Row:
    vdisk, farm = chain.vdisk, chain.farm
    return {
        "DiskLocatorId": vdisk.id,
        "DiskLocatorName": vdisk.name,
        "SiteId": farm.site_id,
        "SiteName": farm.site,
        "StoreId": farm.stores[vdisk.store].id,
        "StoreName": vdisk.store,
        "Description": vdisk.description,
        **vdisk.locator_settings,
        "Active": bool(chain.running),
        "Mapped": bool(chain.mapped_on),
    }


def _versions(call: Call, chain: Chain) -> list[Version]:
    if "Version" in call.arguments:
        return [chain.find(call.arguments["Version"])]
    # PVS promises no order, so the lab gives one in which neither end is the highest for sure.
    return sorted(chain.vdisk.versions, key=lambda version: (version.number % 2, version.number))


@cmdlet("Get-PvsDiskVersion")
def get_versions(call: Call) -> list[Row]:
    chain = call.chain()
    return [version_row(chain, version) for version in _versions(call, chain)]


def _access(chain: Chain, version: Version) -> int:
    if version.number == chain.vdisk.override:
        return OVERRIDE
    if version.task:
        return MERGING
    return (MERGE_ACCESS if version.kind.startswith("merge") else ACCESS)[version.access]


def version_row(chain: Chain, version: Version) -> Row:
    is_highest = version is chain.vdisk.highest
    return {
        "DiskLocatorId": chain.vdisk.id,
        "Version": version.number,
        "Access": _access(chain, version),
        "Type": VERSION_TYPES[version.kind],
        "DiskFileName": chain.vdisk.file_name(version),
        "Description": version.description,
        "CreateDate": version.created.astimezone(UTC).strftime("%Y/%m/%d %H:%M:%S"),
        "ScheduledDate": version.scheduled and version.scheduled.isoformat(),
        "DeviceCount": chain.running[version.number],
        "TaskId": version.task,
        "TemporaryVersionSet": False,
        "IsPending": is_pending(version),
        "DeleteWhenFree": version.is_merged_away,
        "GoodInventoryStatus": chain.state.is_replicated(version),
        "CanPromote": not chain.why_not_release(version),
        "CanRevertTest": not chain.why_not_revert(version, "test"),
        "CanRevertMaintenance": not chain.why_not_revert(version, "maintenance"),
        "CanDelete": not chain.why_not_remove(version),
        "CanOverride": not chain.why_not_override(version),
        "CanSetScheduledDate": is_pending(version),
        "CanMerge": is_highest and not chain.why_not_merge(new_base=False),
        "CanMergeBase": is_highest and not chain.why_not_merge(new_base=True),
    }


@cmdlet("Get-PvsDiskInventory")
def get_inventory(call: Call) -> list[Row]:
    chain = call.chain()
    store = call.farm.stores[chain.vdisk.store]
    return [
        {
            "Version": str(version.number),
            "ServerName": server.name,
            "FilePath": store.path_on(server.name),
            "FileTime": _file_time(version).isoformat(),
            "Active": str(int(server.is_up)),
            "State": INVENTORY_STATES[call.state.copy_on(server.name, version)]
            if server.is_up
            else UNREACHABLE,
        }
        for version in _versions(call, chain)
        for server in call.servers
    ]


def _file_time(version: Version) -> datetime:
    return (
        datetime.fromtimestamp(version.written_at, UTC) if version.written_at else version.created
    )


@cmdlet("Get-PvsDiskLocatorLock")
def get_locks(call: Call) -> list[Row]:
    chain = call.chain()
    unowned = {"DeviceId": NO_ID, "DeviceName": "", "ServerId": NO_ID, "ServerName": ""}
    locks: list[Row] = [
        unowned | {"ServerId": call.state.servers[name].id, "ServerName": name, "Exclusive": True}
        for name in chain.mapped_on
    ]
    for device in chain.devices:
        if device.running_version is not None:
            writes = chain.find(device.running_version).access == "maintenance"
            owner = {"DeviceId": device.id, "DeviceName": device.name}
            locks.append(unowned | owner | {"Exclusive": writes or chain.vdisk.is_private})
    locks += [unowned | {"DeviceName": it, "Exclusive": False} for it in chain.vdisk.stale_locks]
    return [lock | {"ReadOnly": False} for lock in locks]


@cmdlet("Get-PvsDeviceInfo")
def get_devices(call: Call) -> list[Row]:
    return [_device_row(chain, device) for chain in _chains(call) for device in chain.devices]


def _device_row(chain: Chain, device: Device) -> Row:
    vdisk = chain.vdisk
    version = None if device.running_version is None else chain.find(device.running_version)
    return {
        "DeviceId": device.id,
        "DeviceName": device.name,
        "CollectionId": chain.farm.collections[device.collection],
        "CollectionName": device.collection,
        "Type": DEVICE_TYPES[device.type],
        "Active": version is not None,
        # An inactive device looks as if it ran version 0, of no vDisk.
        "DiskLocatorId": vdisk.id if version else NO_ID,
        "DiskLocatorName": f"{vdisk.store}\\{vdisk.name}",
        "DiskVersion": version.number if version else 0,
        "DiskVersionAccess": _access(chain, version) if version else 0,
        "DiskFileName": vdisk.file_name(version) if version else "",
        "Password": device.id[:8],
        "AdPassword": device.id[-12:],
    }
