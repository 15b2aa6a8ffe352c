$ref = $Parameters.ref
$null = Get-CheckedVersion $ref
Set-PvsDiskVersion -DiskLocatorId $ref.vdisk_id -Version $ref.number -Description $Parameters.description
Write-Result @{}
