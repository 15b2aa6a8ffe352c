foreach ($version in Get-Versions $Parameters.vdisk_id) {
    # Leaving out -Version is how PVS is told to clear it.
    if ($version.Access -eq $OverrideAccess) { Set-PvsOverrideVersion -DiskLocatorId $Parameters.vdisk_id }
}
Write-Result @{}
