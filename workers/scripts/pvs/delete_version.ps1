$ref = $Parameters.ref
$version = Get-CheckedVersion $ref -Highest
if ($version.Access -in $ProductionAccess) {
    throw "Version $($ref.number) is in Production, so it is not deleted. Roll back instead."
}
Assert-NotBooted $version
if (-not $version.CanDelete) {
    throw "PVS does not allow version $($ref.number) to be deleted now. Check that it is not mounted, locked or being merged."
}
# Without -Version, PVS deletes whichever version is the newest by then.
Remove-PvsDiskVersion -DiskLocatorId $ref.vdisk_id -Version $ref.number
Write-Result @{}
