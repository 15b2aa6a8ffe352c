$ref = $Parameters.ref
$wanted = @{ test = $TestAccess; production = $ProductionAccess }[$Parameters.access]
$version = Get-CheckedVersion $ref

if ($version.Access -notin $wanted) {
    if ($version.Access -in $ProductionAccess) {
        throw "Version $($ref.number) is in Production already. Sync the farm."
    }
    $options = @{}
    if ($version.Access -in $TestAccess) {
        $options.TestVersion = $ref.number
    }
    else {
        # This form of the cmdlet takes no version: it releases the highest, to Production by default.
        $version = Get-CheckedVersion $ref -Highest
        Assert-NotBooted $version
        if ($Parameters.access -eq 'test') { $options.Test = $true }
    }
    if (-not $version.CanPromote) {
        throw "PVS does not allow version $($ref.number) to be released now. Check that it is not mounted, locked or being merged."
    }
    Invoke-PvsPromoteDiskVersion -DiskLocatorId $ref.vdisk_id @options
    if ((Get-CheckedVersion $ref).Access -notin $wanted) {
        throw "PVS accepted the release, but version $($ref.number) does not have the access asked for. Look at the vDisk in the PVS console now."
    }
}
Write-Result @{}
