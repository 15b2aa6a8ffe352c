# Each store's free space on each server, and the locks of devices that are not running.
$running = @{}
foreach ($device in Get-PvsDeviceInfo -Fields DeviceName, Active, DiskLocatorId) {
    if ($device.Active) { $running["$($device.DeviceName)"] = "$($device.DiskLocatorId)" }
}
$locks = @(foreach ($disk in Get-PvsDiskInfo -Fields DiskLocatorId, Locked) {
    if (-not $disk.Locked) { continue }
    $id = "$($disk.DiskLocatorId)"
    foreach ($lock in Get-PvsDiskLocatorLock -DiskLocatorId $id -Fields DeviceName) {
        if ($lock.DeviceName -and $running["$($lock.DeviceName)"] -ne $id) { @{ vdisk_id = $id; device = "$($lock.DeviceName)" } }
    }
})
$free = @(foreach ($place in $Parameters.places) {
    try { [long](Get-PvsStoreFreeSpace -StoreName $place.store -ServerName $place.server) }
    catch { -1 }
})
Write-Result @{ locks = $locks; free_mb = $free }
