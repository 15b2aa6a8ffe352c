# Removes whatever flatten.ps1 and register.ps1 made, and nothing else. Safe to repeat.
$null = Open-Store
$locators = @(Get-NamedLocators)
foreach ($locator in $locators) {
    $id = "$($locator.DiskLocatorId)"
    if ($id -ne $Parameters.vdisk_id -and -not "$($locator.Description)".Contains($Parameters.marker)) { continue }
    $users = @(Get-PvsDevice -DiskLocatorId $id -Fields DeviceId).Count
    foreach ($version in Get-Versions $id) { $users += $version.DeviceCount }
    if ($users) { return Write-Result @{ is_in_use = $true } }
    Remove-PvsDiskLocator -DiskLocatorId $id -DeleteDiskFile
}

$staging = "Store:\$($Parameters.staging)"
if (-not $locators.Count -and (Test-Path -LiteralPath "$staging\+moved")) {
    $file = "Store:\$(Get-Content -LiteralPath "$staging\+moved")"
    $wasMoved = -not (Test-Path -Path "$staging\+whole.*")
    if ($wasMoved -and (Test-Path -LiteralPath $file)) { Remove-Item -LiteralPath $file }
}
Remove-Staging
Write-Result @{ is_in_use = $false }
