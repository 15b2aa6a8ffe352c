# Brings a version's files to this server from one that has them. Sends a record for each file left.
$folder = Open-Store
$ref, $source = $Parameters.ref, $Parameters.source

function Get-Objection($Theirs) {
    $version = Get-CheckedVersion $ref
    if ($version.Access -eq $MergingAccess) { return 'is being written by a merge. Wait for that to end' }
    $isPrivate = (Get-PvsDiskInfo -DiskLocatorId $ref.vdisk_id -Fields WriteCacheType).WriteCacheType -in $PrivateCacheTypes
    if ($isPrivate -or $version.Access -in $MaintenanceAccess) {
        foreach ($lock in Get-PvsDiskLocatorLock -DiskLocatorId $ref.vdisk_id -Fields Exclusive) {
            if ($lock.Exclusive) { return 'is being written. Shut its device down or unmount it' }
        }
    }
    $ours = (Get-Files Store)[$Theirs.Name]
    if (-not $ours) { return }
    if ($ours.LastWriteTimeUtc -gt $Theirs.LastWriteTimeUtc) {
        return 'is newer there. Find out who wrote it, and move it away if it is wrong'
    }
    if ($version.DeviceCount -gt 0 -and $Theirs.Name -notlike '*.pvp') {
        return 'may be in use there. Shut down the devices that run it'
    }
}

Open-Folder Source $source.folder $source.account
try {
    Reset-Staging
    foreach ($name in $Parameters.files) {
        $theirs, $ours = (Get-Files Source)[$name], (Get-Files Store)[$name]
        if (-not $theirs) { continue }
        if ($ours -and $ours.LastWriteTimeUtc -eq $theirs.LastWriteTimeUtc -and $ours.Length -eq $theirs.Length) { continue }
        $objection = Get-Objection $theirs
        if (-not $objection) {
            Assert-Room $theirs.Length
            Copy-ToStaging $source.folder $folder $name
            $objection = Get-Objection $theirs  # copying took a while
        }
        if ($objection) {
            Write-Record @{ name = "$name"; reason = "$objection" }
            break
        }
        # Windows refuses this if any program has the old file open.
        Move-Item -LiteralPath "Store:\$($Parameters.staging)\$name" -Destination "Store:\$name" -Force
    }
}
finally { Remove-Staging }
Update-PvsInventory
Write-Result @{}
