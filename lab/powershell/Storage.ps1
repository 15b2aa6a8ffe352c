# Windows' cmdlets for disk images. lab/farm/mounts.py answers them.

function global:Invoke-LabStorage($Cmdlet) {
    $reply = Send-LabCmdlet $Cmdlet
    if (-not $reply.error) { return $reply.result }
    Write-LabError $Cmdlet ([ComponentModel.Win32Exception]::new([int]$reply.error.code, $reply.error.message))
}

function global:Mount-DiskImage {
    [CmdletBinding()] param(
        [Parameter(Mandatory, Position = 0)][string]$ImagePath,
        [ValidateSet('VHD', 'VHDX')][string]$StorageType,
        [ValidateSet('ReadWrite', 'ReadOnly')][string]$Access,
        [switch]$NoDriveLetter,
        [switch]$PassThru
    )
    Invoke-LabStorage $PSCmdlet
}

function global:Dismount-DiskImage {
    [CmdletBinding()] param(
        [Parameter(Mandatory, Position = 0)][string]$ImagePath,
        [ValidateSet('VHD', 'VHDX')][string]$StorageType
    )
    Invoke-LabStorage $PSCmdlet
}

function global:Get-DiskImage {
    [CmdletBinding()] param(
        [Parameter(Mandatory, Position = 0)][string]$ImagePath,
        [ValidateSet('VHD', 'VHDX')][string]$StorageType
    )
    Invoke-LabStorage $PSCmdlet
}

# Of Windows' paths, only the files of versions and WinRM's limits can be looked at.
function global:Get-Item {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$LiteralPath)
    Invoke-LabStorage $PSCmdlet
}

function global:Get-Disk {
    [CmdletBinding()] param([Parameter(ValueFromPipelineByPropertyName)][ValidateNotNull()][Nullable[uint32]]$Number)
    process { Invoke-LabStorage $PSCmdlet }
}

function global:Get-Partition {
    [CmdletBinding()] param(
        [Parameter(ValueFromPipelineByPropertyName)][Alias('Number')][ValidateNotNull()][Nullable[uint32]]$DiskNumber,
        [char]$DriveLetter
    )
    process { Invoke-LabStorage $PSCmdlet }
}
