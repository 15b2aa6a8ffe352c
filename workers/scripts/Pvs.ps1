# Loads the PVS snap-in, and finds versions beyond doubt. A $Ref is a VersionRef: vdisk_id, number
# and created. Cmdlets always get -Fields: devices and sites would otherwise bring their passwords.
try {
    Import-Module "$env:ProgramFiles\Citrix\Provisioning Services Console\Citrix.PVS.SnapIn.dll"
}
catch {
    throw "The PVS PowerShell snap-in could not be loaded on $env:COMPUTERNAME. Install the PVS console there, in its default folder. ($($_.Exception.Message))"
}

# PVS's numbers for a version's access. A merge has numbers of its own, and 4 while it runs.
$MaintenanceAccess = 1, 2, 5
$TestAccess = 6, 7
$OverrideAccess = 3
$MergingAccess = 4
$ProductionAccess = 0, $OverrideAccess
$PrivateCacheTypes = 0, 10

$VersionFlags = 'CanPromote', 'CanRevertTest', 'CanRevertMaintenance', 'CanDelete', 'CanOverride',
    'CanSetScheduledDate', 'CanMerge', 'CanMergeBase'
$VersionFields = $VersionFlags + 'Version' + 'CreateDate' + 'Access' + 'Type' + 'Description' +
    'DiskFileName' + 'DeviceCount' + 'IsPending' + 'DeleteWhenFree' + 'TaskId'

# In no particular order.
function Get-Versions([guid]$VDiskId) {
    Get-PvsDiskVersion -DiskLocatorId $VDiskId -Fields $VersionFields
}

# PVS gives a deleted version's number to the next one, so the creation time must match too.
function Get-CheckedVersion($Ref, [switch]$Highest) {
    $version = $null
    $hasHigher = $false
    foreach ($candidate in Get-Versions $Ref.vdisk_id) {
        if ($candidate.Version -eq $Ref.number) { $version = $candidate }
        if ($candidate.Version -gt $Ref.number) { $hasHigher = $true }
    }
    if ($null -eq $version) {
        throw "Version $($Ref.number) is no longer in PVS. Sync the farm."
    }
    if ("$($version.CreateDate)" -cne $Ref.created) {
        throw "Version $($Ref.number) was deleted, and its number now belongs to another version. Sync the farm."
    }
    if ($Highest -and $hasHigher) {
        throw "Version $($Ref.number) is no longer the newest of its vDisk. Sync the farm."
    }
    $version
}

# The version's file on this server, which may have a store path of its own.
function Get-VersionPath($Ref, $Version) {
    foreach ($copy in Get-PvsDiskInventory -DiskLocatorId $Ref.vdisk_id -Version $Ref.number -Fields ServerName, State) {
        if ($copy.ServerName -eq $env:COMPUTERNAME -and $copy.State -eq '2') {
            throw "The copy of version $($Ref.number) on $env:COMPUTERNAME is out of date. Replicate the store, or use another server."
        }
    }
    $store = (Get-PvsDiskLocator -DiskLocatorId $Ref.vdisk_id -Fields StoreName).StoreName
    $folder = (Get-PvsServerStore -ServerName $env:COMPUTERNAME -StoreName $store -Fields Path).Path
    if (-not $folder) { $folder = (Get-PvsStore -StoreName $store -Fields Path).Path }
    $folder.TrimEnd('\') + '\' + $Version.DiskFileName
}

function Get-ReturnCode($Caught) { (Get-Failure $Caught)['pvs_code'] }

function Assert-NotBooted($Version) {
    if ($Version.DeviceCount -gt 0) {
        throw "Version $($Version.Version) is running on $($Version.DeviceCount) device(s). Shut them down, then try again."
    }
}

# Mount-PvsDisk takes no version: it maps the top of the chain. So that must be the one meant.
function Assert-Writable($Ref) {
    $version = Get-CheckedVersion $Ref -Highest
    if ($version.Access -notin $MaintenanceAccess) {
        throw "Version $($Ref.number) is not in Maintenance, so it must not be written. Sync the farm."
    }
    Assert-NotBooted $version
    if ((Get-PvsDiskInfo -DiskLocatorId $Ref.vdisk_id -Fields WriteCacheType).WriteCacheType -in $PrivateCacheTypes) {
        throw 'The vDisk is in private mode. Switch it to standard mode, then try again.'
    }
    # Locks are listed by vDisk. Shared ones belong to the devices that run released versions.
    foreach ($lock in Get-PvsDiskLocatorLock -DiskLocatorId $Ref.vdisk_id -Fields Exclusive, DeviceName, ServerName) {
        if ($lock.Exclusive) {
            throw "The vDisk is locked by $($lock.DeviceName)$($lock.ServerName). Shut that device down or unmount the vDisk, or remove a stale lock in the PVS console."
        }
    }
}
