# Makes a vDisk of what flatten.ps1 left. It starts disabled, so no device can boot it.
$null = Open-Store
Assert-NameFree
$staging, $format, $settings = $Parameters.staging, $Parameters.format, $Parameters.settings
$file = "$($Parameters.name).$format"

# By this note, remove_copy.ps1 knows the file for ours even if PVS never came to hear of it.
Set-Content -LiteralPath "Store:\$staging\+moved" -Value $file
Move-Item -LiteralPath "Store:\$staging\+whole.$format" -Destination "Store:\$file"

$options = @{ VHDX = $format -eq 'vhdx'; NewDiskWriteCacheType = $settings.WriteCacheType }
if ($settings.ServerName) { $options.ServerName = $settings.ServerName }
$id = (New-PvsDiskLocator -DiskLocatorName $Parameters.name -SiteName $Parameters.site -StoreName $Parameters.store `
        -Description $Parameters.description -Disabled -RebalanceEnabled:$settings.RebalanceEnabled `
        -RebalanceTriggerPercent $settings.RebalanceTriggerPercent -SubnetAffinity $settings.SubnetAffinity @options).DiskLocatorId

$options = @{}
foreach ($name in $DiskSettings) { $options[$name] = $settings.$name }
Set-PvsDisk -DiskLocatorId $id @options
Remove-Staging
Update-PvsInventory
Write-Result @{ id = "$id"; settings = Get-Settings $id }
