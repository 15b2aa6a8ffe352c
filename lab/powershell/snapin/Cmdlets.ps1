# The PVS cmdlets, with those of their parameters that the lab models. lab/farm answers them.

function global:Invoke-LabPvs($Cmdlet) {
    $reply = Send-LabCmdlet $Cmdlet
    if ($reply.error) {
        return Write-LabError $Cmdlet (& "$PSScriptRoot/Exceptions.ps1" $reply.error.code $reply.error.message)
    }
    if ($reply.result -is [array] -and $reply.result.Count) {
        foreach ($name in $reply.result[0].PSObject.Properties.Name) {
            if ($name.EndsWith('Id') -and $name -ne 'TaskId') {
                foreach ($row in $reply.result) { $row.$name = [guid]$row.$name }
            }
            elseif ($name -in 'ScheduledDate', 'FileTime', 'Time') {
                foreach ($row in $reply.result) { if ($row.$name) { $row.$name = [datetime]$row.$name } }
            }
        }
    }
    if ($null -ne $reply.result) { $reply.result }
}

function global:Get-PvsFarm {
    [CmdletBinding()] param([string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsServer {
    [CmdletBinding()] param([string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsStore {
    [CmdletBinding()] param([string]$StoreName, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsServerStore {
    [CmdletBinding()] param(
        [Parameter(Mandatory)][string]$ServerName,
        [Parameter(Mandatory)][string]$StoreName,
        [string[]]$Fields
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsStoreFreeSpace {
    [CmdletBinding()] param(
        [Parameter(Mandatory)][string]$StoreName,
        [Parameter(Mandatory)][string]$ServerName
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDiskLocator {
    [CmdletBinding()] param([guid]$DiskLocatorId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDiskInfo {
    [CmdletBinding()] param([guid]$DiskLocatorId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDiskVersion {
    [CmdletBinding()] param([Parameter(Mandatory)][guid]$DiskLocatorId, [uint32]$Version, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDiskInventory {
    [CmdletBinding()] param([Parameter(Mandatory)][guid]$DiskLocatorId, [uint32]$Version, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDiskLocatorLock {
    [CmdletBinding()] param([Parameter(Mandatory)][guid]$DiskLocatorId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDeviceInfo {
    [CmdletBinding()] param([guid]$DiskLocatorId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsMountedDisk {
    [CmdletBinding()] param([string]$ServerName)
    Invoke-LabPvs $PSCmdlet
}

function global:New-PvsDiskMaintenanceVersion {
    [CmdletBinding(SupportsShouldProcess)] param([Parameter(Mandatory)][guid]$DiskLocatorId)
    Invoke-LabPvs $PSCmdlet
}

function global:Invoke-PvsPromoteDiskVersion {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [switch]$Test,
        [uint32]$TestVersion,
        [datetime]$ScheduledDate
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Invoke-PvsRevertDiskVersion {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [uint32]$Version,
        [switch]$Test
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Set-PvsOverrideVersion {
    [CmdletBinding(SupportsShouldProcess)] param([Parameter(Mandatory)][guid]$DiskLocatorId, [uint32]$Version)
    Invoke-LabPvs $PSCmdlet
}

function global:Merge-PvsDisk {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [switch]$NewBase,
        [ValidateRange(0, 2)][uint32]$Access
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Remove-PvsDiskVersion {
    [CmdletBinding(SupportsShouldProcess)] param([Parameter(Mandatory)][guid]$DiskLocatorId, [uint32]$Version)
    Invoke-LabPvs $PSCmdlet
}

function global:Set-PvsDiskVersion {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [Parameter(Mandatory)][uint32]$Version,
        [ValidateLength(0, 250)][string]$Description,
        [datetime]$ScheduledDate
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Mount-PvsDisk {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [string]$ServerName,
        [uint32]$MaxDiskLetterWaitSeconds
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Dismount-PvsDisk {
    [CmdletBinding(SupportsShouldProcess)] param()
    Invoke-LabPvs $PSCmdlet
}
