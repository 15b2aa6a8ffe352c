# Sends a record for each vDisk and for each batch of devices, and returns the rest of the farm.
# "$(...)" and [int] make plain values: Windows PowerShell would write a wrapped one as an object.

function Get-FreeSpace($Store) {
    try { [long](Get-PvsStoreFreeSpace -StoreName $Store.StoreName -ServerName $env:COMPUTERNAME) }
    catch { $null }  # this server does not serve every store
}

function Get-AuditEntries([hashtable]$Filter) {
    $since = [datetime]::Parse($Parameters.audit_since)  # in the server's time, as PVS takes it
    try { Get-PvsAuditTrail @Filter -BeginDate $since -Action $Parameters.audited -Fields Time, Domain, UserName, Action }
    catch { Write-Log "PVS's audit trail could not be read, so changes made in the console go without a name. $($_.Exception.Message)" }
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
            is_replaced  = [bool]$version.DeleteWhenFree
            description  = "$($version.Description)"
            file_name    = "$($version.DiskFileName)"
            device_count = [int]$version.DeviceCount
            flags        = @(foreach ($flag in $VersionFlags) { if ($version.$flag) { $flag } })
        }
    })
    $copies = @(foreach ($copy in Get-PvsDiskInventory -DiskLocatorId $Disk.DiskLocatorId -Fields Version, ServerName, State, FileTime) {
        $written = if ($copy.FileTime) { $copy.FileTime.ToUniversalTime().ToString('s') } else { '' }
        @{ number = [int]$copy.Version; server = "$($copy.ServerName)"; state = "$($copy.State)"; written = $written }
    })
    # Read after the versions, so that every change seen above has its entry.
    $audit = @(if ($hasAudit) {
        foreach ($entry in Get-AuditEntries @{ DiskLocatorId = $Disk.DiskLocatorId }) {
            @{
                at     = $entry.Time.ToUniversalTime().ToString('o')
                user   = "$($entry.Domain)\$($entry.UserName)"
                action = [int]$entry.Action
            }
        }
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
            audit       = $audit
        }
    }
}

$farm = Get-PvsFarm -Fields FarmId, FarmName, AuditingEnabled, AutomaticMergeEnabled, MaxVersions
# Most of the time nobody has done anything, and one question spares one for each vDisk.
$hasAudit = $farm.AuditingEnabled -and $Parameters.audit_since -and (Get-AuditEntries @{})
$mergesAbove = if ($farm.AutomaticMergeEnabled) { [int]$farm.MaxVersions } else { $null }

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

Write-Result @{
    id          = "$($farm.FarmId)"
    name        = "$($farm.FarmName)"
    answered_by = "$env:COMPUTERNAME"
    merge_limit = $mergesAbove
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
