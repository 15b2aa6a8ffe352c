# Gives each group of devices exactly its list of vDisks.
$ref = $Parameters.enable
if ($ref) {
    $version = Get-CheckedVersion $ref
    $allowed = @{ maintenance = $MaintenanceAccess; test = $TestAccess; production = $ProductionAccess }[$Parameters.access]
    if ($version.Access -notin $allowed -or $version.IsPending) {
        throw "Version $($ref.number) is not in $($Parameters.access) now, so devices would boot another. Sync the farm."
    }
    Set-PvsDiskLocator -DiskLocatorId $ref.vdisk_id -Enabled $true
}
foreach ($group in $Parameters.groups) {
    $isFirst = $true
    foreach ($id in $group.vdisk_ids) {
        Add-PvsDiskLocatorToDevice -DiskLocatorId $id -DeviceId $group.device_ids -RemoveExisting:$isFirst
        $isFirst = $false
    }
    if (-not $isFirst) { continue }
    foreach ($id in $group.before) { Remove-PvsDiskLocatorFromDevice -DiskLocatorId $id -DeviceId $group.device_ids }
}
Write-Result @{}
