# Mounts and dismounts, on the record. A scratch folder has at most one of the records
# 'mount-image' (the path given to Mount-DiskImage) and 'mount-vdisk' (the id given to Mount-PvsDisk).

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
    Select-WindowsVolume {
        (Get-DiskImage @image | Get-Disk -ErrorAction Ignore | Get-Partition -ErrorAction Ignore).AccessPaths
    }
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
    $drive = "$letter"[0]
    Select-WindowsVolume {
        "${drive}:\"
        $first = Get-Partition -DriveLetter $drive -ErrorAction Ignore
        if ($first) { (Get-Partition -DiskNumber $first.DiskNumber -ErrorAction Ignore).AccessPaths }
    }
}

# When each earlier version's file was last written. Writing to one would break all above it.
function Get-ParentTimes($Ref) {
    $folder = (Get-VersionPath $Ref (Get-CheckedVersion $Ref)) -replace '[^\\]+$'
    $times = @{}
    foreach ($version in Get-Versions $Ref.vdisk_id) {
        $file = Get-Item -LiteralPath ($folder + $version.DiskFileName) -ErrorAction Ignore
        if ($file -and $version.Version -lt $Ref.number) { $times[$file.Name] = $file.LastWriteTimeUtc }
    }
    $times
}

function Assert-ParentsUnchanged($Ref, [hashtable]$Before) {
    $after = Get-ParentTimes $Ref
    foreach ($name in $Before.Keys) {
        if ($after.ContainsKey($name) -and $after[$name] -ne $Before[$name]) {
            throw "$name changed on $env:COMPUTERNAME while version $($Ref.number) was being written. Discard that version, and compare the file with another server's copy before any device boots it."
        }
    }
}

# The versions of an image share a disk signature, so a server must hold one at a time.
function Assert-NothingMounted {
    $other = $Scratch.OtherWith('mount-*')
    if ($other) {
        throw "Another job ($other) has an image mounted on $env:COMPUTERNAME. Try again once it has ended or been cleaned up."
    }
    if (Get-PvsMountedDisk -ServerName $env:COMPUTERNAME) {
        throw "Someone else has mounted a vDisk on $env:COMPUTERNAME. Try again once it is unmounted in the PVS console."
    }
}

# Windows takes the format from the extension unless told, and does not know .avhd or .avhdx. Its
# storage cmdlets live in a module, where a script's $ErrorActionPreference does not reach.
function Get-ImageArguments([string]$Path) {
    $type = if ($Path -like '*x') { 'VHDX' } else { 'VHD' }
    @{ ImagePath = $Path; StorageType = $type; ErrorAction = 'Stop' }
}

# Volumes arrive a moment after their disk. A disk that stays offline is never forced online,
# which would rewrite its signature.
function Select-WindowsVolume([scriptblock]$Roots) {
    foreach ($attempt in 1..8) {
        foreach ($root in & $Roots) {
            if ($root -and [PvsPortal.Volume]::HoldsWindows($root)) { return $Scratch.Record('root', $root) }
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
        if ($vdisk -and "$((Get-PvsMountedDisk -ServerName $env:COMPUTERNAME).DiskLocatorId)" -eq $vdisk) {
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
    catch { [bool](Get-Disk -ErrorAction Stop | Where-Object { $_.Location -eq $Path }) }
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
