$ref = $Parameters.ref
$toTest = $Parameters.access -eq 'test'
$wanted = if ($toTest) { $TestAccess } else { $MaintenanceAccess }
# Only the form that reverts to Test takes a version. The other reverts the highest.
$version = Get-CheckedVersion $ref -Highest:(-not $toTest)

if ($version.Access -notin $wanted) {
    Assert-NotBooted $version
    $isAllowed = if ($toTest) { $version.CanRevertTest } else { $version.CanRevertMaintenance }
    if (-not $isAllowed) {
        throw "PVS does not allow version $($ref.number) to be reverted now. Check that it is not mounted, locked or the override."
    }
    $options = if ($toTest) { @{ Version = $ref.number } } else { @{} }
    Invoke-PvsRevertDiskVersion -DiskLocatorId $ref.vdisk_id @options
    if ((Get-CheckedVersion $ref).Access -notin $wanted) {
        throw "PVS accepted the revert, but version $($ref.number) does not have the access asked for. Look at the vDisk in the PVS console now."
    }
}
Write-Result @{}
