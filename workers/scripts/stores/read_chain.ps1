# The files that a version is made of, base first.
$ref = $Parameters.ref
$wanted = Get-CheckedVersion $ref
if ($wanted.Access -in $MaintenanceAccess) {
    throw "Version $($ref.number) is in Maintenance, so it may still be written. Release it, then start again."
}
$files = @()
foreach ($version in Get-Versions $ref.vdisk_id | Sort-Object -Property Version) {
    if ($version.Version -gt $ref.number) { break }
    # A base (0, 4) needs nothing before it, and a merge (3) only the base.
    if ($version.Type -in 0, 4) { $files = @() }
    elseif ($version.Type -eq 3) { $files = @($files[0]) }
    $files += "$($version.DiskFileName)"
}
Write-Result @{ files = $files }
