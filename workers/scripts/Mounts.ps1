# Mounts and dismounts, on the record. A scratch folder has at most one of the records
# 'mount-image' (the path given to Mount-DiskImage) and 'mount-vdisk' (the id given to Mount-PvsDisk).
$NothingMapped = 17

function Mount-ForReading($Ref) {
    $version = Get-CheckedVersion $Ref
    if ($version.Access -in $MaintenanceAccess) { Assert-NotBooted $version }
    $path = Get-VersionPath $Ref $version
    $image = Get-ImageArguments $path
    Use-Lock {
        Assert-NothingMounted
        if ((Get-DiskImage @image).Attached) {
            throw "Someone else has attached $path on $env:COMPUTERNAME. Try again once it is detached."
        }
        Write-Log "Mounting $($version.DiskFileName) read-only"
        $Scratch.Record('mount-image', $path)
        $null = Mount-DiskImage @image -Access ReadOnly -NoDriveLetter
    }
    Select-WindowsVolume { Get-DiskImage @image | Get-Disk | Get-Partition }
}

function Mount-ForWriting($Ref) {
    $letter = Use-Lock {
        Assert-NothingMounted
        Assert-Writable $Ref
        Write-Log "Mounting version $($Ref.number) for writing"
        $Scratch.Record('mount-vdisk', $Ref.vdisk_id)
        Mount-PvsDisk -DiskLocatorId $Ref.vdisk_id -ServerName $env:COMPUTERNAME
    }
    # PVS maps whatever is the top of the chain by now. Once mapped, that cannot change.
    if ((Get-CheckedVersion $Ref -Highest).Access -notin $MaintenanceAccess) {
        throw "Version $($Ref.number) was released while it was being mounted, so nothing was written. Sync the farm."
    }
    if ("$letter" -notmatch '^[A-Za-z](:\\?)?$') {
        throw "PVS mounted the vDisk on $env:COMPUTERNAME without a drive letter. Turn automount on there with 'mountvol /E', then try again."
    }
    # The letter may be that of a System Reserved volume.
    Select-WindowsVolume { Get-Partition -DiskNumber (Get-Partition -DriveLetter "$letter"[0]).DiskNumber }
}

# The versions of an image share a disk signature, so a server must hold one at a time.
function Assert-NothingMounted {
    $other = $Scratch.OtherWith('mount-*')
    if ($other) {
        throw "Another job ($other) has an image mounted on $env:COMPUTERNAME. Try again once it has ended or been cleaned up."
    }
    if (Get-MappedDisk) {
        throw "Someone else has mounted a vDisk on $env:COMPUTERNAME. Try again once it is unmounted in the PVS console."
    }
}

function Get-MappedDisk {
    try { Get-PvsMountedDisk -ServerName $env:COMPUTERNAME }
    catch { if ((Get-Failure $_).pvs_code -ne $NothingMapped) { throw } }
}

# Windows takes the format from the extension unless told, and does not know .avhd or .avhdx.
function Get-ImageArguments([string]$Path) {
    @{ ImagePath = $Path; StorageType = $(if ($Path -like '*x') { 'VHDX' } else { 'VHD' }) }
}

# Volumes arrive a moment after their disk. A disk that stays offline is never forced online,
# which would rewrite its signature.
function Select-WindowsVolume([scriptblock]$Partitions) {
    foreach ($attempt in 1..8) {
        foreach ($partition in & $Partitions) {
            $root = @($partition.AccessPaths) -like '\\[?]\Volume*'
            if ($root -and [PvsPortal.Volume]::HoldsWindows($root[0])) { return $Scratch.Record('root', $root[0]) }
        }
        Start-Sleep -Milliseconds 250
    }
    throw "No volume of the image holds Windows\System32\config\SYSTEM. Check that it is a Windows image, that automount is on, and that no disk with the same signature is attached to $env:COMPUTERNAME."
}

# Unloads, then dismounts. A failed unload throws, so a disk is never pulled from under a hive.
function Undo-Mount {
    Use-Lock {
        [PvsPortal.Hive]::UnloadAll($Scratch)
        $Scratch.Forget('root')
        $path = $Scratch.Read('mount-image')
        if ($path -and (Test-Attached $path)) {
            Write-Log 'Dismounting'
            $image = Get-ImageArguments $path
            $null = Dismount-DiskImage @image
        }
        $Scratch.Forget('mount-image')
        $vdisk = $Scratch.Read('mount-vdisk')
        if ($vdisk -and "$((Get-MappedDisk).DiskLocatorId)" -eq $vdisk) {
            Write-Log 'Dismounting'
            $null = Dismount-PvsDisk
        }
        $Scratch.Forget('mount-vdisk')
    }
}

function Test-Attached([string]$Path) {
    $image = Get-ImageArguments $Path
    try { (Get-DiskImage @image).Attached }
    # The file may have been deleted since, or its store be out of reach while it is still attached.
    catch { [bool](Get-Disk | Where-Object { $_.Location -eq $Path }) }
}

# Runs $Work, first undoing what an earlier try left. If it fails, nothing stays mounted; should
# that fail too, the first error is the one to report, and the next clean-up reports the other.
function Use-Mount([scriptblock]$Work) {
    $Scratch.StopOrphans()
    Undo-Mount
    try { & $Work }
    catch {
        $failure = $_
        try { Undo-Mount } catch { Write-Log $_.Exception.GetBaseException().Message }
        throw $failure
    }
}
