# Sends a record for each vDisk and for each batch of devices, and returns the rest of the farm.
# "$(...)" and [int] make plain values: Windows PowerShell would write a wrapped one as an object.

function Get-FreeSpace($Store) {
    try { [long](Get-PvsStoreFreeSpace -StoreName $Store.StoreName -ServerName $env:COMPUTERNAME) }
    catch { $null }  # this server does not serve every store
}

function Write-VDisk($Disk) {
    $versions = @(foreach ($version in Get-Versions $Disk.DiskLocatorId) {
        @{
            number       = [int]$version.Version
            created      = "$($version.CreateDate)"
            created_at   = [datetime]::Parse($version.CreateDate).ToUniversalTime().ToString('s')
            access       = [int]$version.Access
            type         = [int]$version.Type
            is_pending   = [bool]$version.IsPending
            description  = "$($version.Description)"
            file_name    = "$($version.DiskFileName)"
            device_count = [int]$version.DeviceCount
            flags        = @(foreach ($flag in $VersionFlags) { if ($version.$flag) { $flag } })
        }
    })
    $copies = @(foreach ($copy in Get-PvsDiskInventory -DiskLocatorId $Disk.DiskLocatorId -Fields Version, ServerName, State) {
        @{ number = [int]$copy.Version; server = "$($copy.ServerName)"; state = "$($copy.State)" }
    })
    Write-Record @{
        vdisk = @{
            id          = "$($Disk.DiskLocatorId)"
            name        = "$($Disk.DiskLocatorName)"
            site        = "$($Disk.SiteName)"
            store_id    = "$($Disk.StoreId)"
            description = "$($Disk.Description)"
            size        = [long]$Disk.DiskSize
            is_private  = $Disk.WriteCacheType -in $PrivateCacheTypes
            versions    = $versions
            copies      = $copies
        }
    }
}

# An inactive device reports no vDisk id, and names alone are not unique, so ask each vDisk.
$assigned = @{}
$disks = @(Get-PvsDiskInfo -Fields DiskLocatorId, DiskLocatorName, SiteName, StoreId, Description, DiskSize, WriteCacheType)
foreach ($disk in $disks) {
    $id = "$($disk.DiskLocatorId)"
    if (-not $Parameters.vdisk_id -or $id -eq $Parameters.vdisk_id) { Write-VDisk $disk }
    foreach ($device in Get-PvsDeviceInfo -DiskLocatorId $id -Fields DeviceId) {
        $assigned["$($device.DeviceId)"] = $id
    }
}

$batch = [Collections.ArrayList]::new()
foreach ($device in Get-PvsDeviceInfo -Fields DeviceId, DeviceName, CollectionName, Type, Active, DiskLocatorId, DiskVersion) {
    $row = @{
        id         = "$($device.DeviceId)"
        name       = "$($device.DeviceName)"
        collection = "$($device.CollectionName)"
        type       = [int]$device.Type
        vdisk_id   = $assigned["$($device.DeviceId)"]
        version    = $null
    }
    if ($device.Active) {
        $row.vdisk_id = "$($device.DiskLocatorId)"
        $row.version = [int]$device.DiskVersion
    }
    $null = $batch.Add($row)
    if ($batch.Count -eq 1000) {
        Write-Record @{ devices = $batch }
        $batch.Clear()
    }
}
Write-Record @{ devices = $batch }

$farm = Get-PvsFarm -Fields FarmId, FarmName
Write-Result @{
    id          = "$($farm.FarmId)"
    name        = "$($farm.FarmName)"
    answered_by = "$env:COMPUTERNAME"
    servers     = @(foreach ($server in Get-PvsServer -Fields ServerId, ServerName, ServerFqdn, SiteName, Active) {
        @{
            id     = "$($server.ServerId)"
            name   = "$($server.ServerName)"
            fqdn   = "$($server.ServerFqdn)"
            site   = "$($server.SiteName)"
            status = [int]$server.Active
        }
    })
    stores      = @(foreach ($store in Get-PvsStore -Fields StoreId, StoreName, Path) {
        @{
            id      = "$($store.StoreId)"
            name    = "$($store.StoreName)"
            path    = "$($store.Path)"
            free_mb = Get-FreeSpace $store
        }
    })
}
