# Every device with all of its vDisks. Unlike a sync, this tells what a running device boots next.
$assigned = @{}
foreach ($locator in Get-PvsDiskLocator -Fields DiskLocatorId) {
    foreach ($device in Get-PvsDevice -DiskLocatorId $locator.DiskLocatorId -Fields DeviceId) {
        $assigned["$($device.DeviceId)"] += @("$($locator.DiskLocatorId)")
    }
}
$devices = @(foreach ($device in Get-PvsDevice -Fields DeviceId, DeviceName, SiteName, CollectionName) {
    @{
        id         = "$($device.DeviceId)"
        name       = "$($device.DeviceName)"
        site       = "$($device.SiteName)"
        collection = "$($device.CollectionName)"
        vdisk_ids  = @(foreach ($id in $assigned["$($device.DeviceId)"]) { "$id" })
    }
})
Write-Result @{ devices = $devices }
