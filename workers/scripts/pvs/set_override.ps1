$ref = $Parameters.ref
$version = Get-CheckedVersion $ref
if ($version.Access -ne $OverrideAccess) {
    if ($version.Access -notin $ProductionAccess -or -not $version.CanOverride) {
        throw "PVS does not allow production devices to boot version $($ref.number). Choose a version that is in Production and not merged away, and check that the vDisk is not mounted."
    }
    Set-PvsOverrideVersion -DiskLocatorId $ref.vdisk_id -Version $ref.number
    if ((Get-CheckedVersion $ref).Access -ne $OverrideAccess) {
        throw "PVS accepted the override, but version $($ref.number) does not show it. Look at the vDisk in the PVS console now."
    }
}
Write-Result @{}
