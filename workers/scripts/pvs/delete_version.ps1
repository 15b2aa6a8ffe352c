$ref = $Parameters.ref
$version = Get-CheckedVersion $ref
if (-not $version.DeleteWhenFree) {
    $version = Get-CheckedVersion $ref -Highest
    if ($version.Access -in $ProductionAccess) {
        throw "Version $($ref.number) is in Production, so it is not deleted. Roll back instead."
    }
}
Assert-NotBooted $version
if (-not $version.CanDelete) {
    throw "PVS does not allow version $($ref.number) to be deleted now. Check that it is not mounted, locked or being merged."
}
try {
    Remove-PvsDiskVersion -DiskLocatorId $ref.vdisk_id -Version $ref.number
}
catch {
    # Citrix describes -Version only for versions that were merged away, so PVS may call the newest
    # a bad version (175). The form without it deletes whichever is the newest by then.
    if ($version.DeleteWhenFree -or (Get-ReturnCode $_) -ne 175) { throw }
    if ((Get-CheckedVersion $ref -Highest).Access -in $ProductionAccess) { throw }
    Remove-PvsDiskVersion -DiskLocatorId $ref.vdisk_id
}
Write-Result @{}
