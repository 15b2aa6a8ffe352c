$id = $Parameters.vdisk_id

# Whether PVS itself refuses to build on a Test version is not documented.
foreach ($version in Get-Versions $id) {
    if ($version.Access -notin $ProductionAccess) {
        throw "Version $($version.Version) is still in Maintenance or Test. Release or delete it first."
    }
}

$number = [int](New-PvsDiskMaintenanceVersion -DiskLocatorId $id).Version
try {
    Set-PvsDiskVersion -DiskLocatorId $id -Version $number -Description $Parameters.description
}
catch {
    throw "Version $number was created, but PVS refused its description ($($_.Exception.Message)). Sync the farm, then delete that version."
}

# The creation time is the version's identity, so take it as every later look-up will see it.
$version = Get-PvsDiskVersion -DiskLocatorId $id -Version $number -Fields CreateDate
Write-Result @{ number = $number; created = "$($version.CreateDate)" }
