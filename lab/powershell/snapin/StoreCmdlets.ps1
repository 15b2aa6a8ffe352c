# The PVS cmdlets for whole vDisks and their devices. lab/farm/locators.py answers them.

function global:Get-PvsDisk {
    [CmdletBinding()] param([Parameter(Mandatory)][guid]$DiskLocatorId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Set-PvsDisk {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [ValidateRange(0, 12)][uint32]$WriteCacheType,
        [ValidateRange(0, 131072)][uint64]$WriteCacheSize,
        [ValidateRange(0, 2)][uint32]$LicenseMode,
        [bool]$AdPasswordEnabled,
        [bool]$HaEnabled,
        [bool]$PrinterManagementEnabled
    )
    Invoke-LabPvs $PSCmdlet
}

function global:New-PvsDiskLocator {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][ValidateLength(1, 52)][string]$DiskLocatorName,
        [Parameter(Mandatory)][string]$SiteName,
        [Parameter(Mandatory)][string]$StoreName,
        [ValidateLength(0, 250)][string]$Description,
        [string]$ServerName,
        [switch]$Disabled,
        [switch]$RebalanceEnabled,
        [ValidateRange(5, 5000)][uint32]$RebalanceTriggerPercent,
        [ValidateRange(0, 2)][uint32]$SubnetAffinity,
        [string]$NewDiskWriteCacheType,
        [switch]$VHDX
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Set-PvsDiskLocator {
    [CmdletBinding(SupportsShouldProcess)] param([Parameter(Mandatory)][guid]$DiskLocatorId, [bool]$Enabled)
    Invoke-LabPvs $PSCmdlet
}

function global:Remove-PvsDiskLocator {
    [CmdletBinding(SupportsShouldProcess)] param([Parameter(Mandatory)][guid]$DiskLocatorId, [switch]$DeleteDiskFile)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsDevice {
    [CmdletBinding()] param([guid]$DiskLocatorId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Add-PvsDiskLocatorToDevice {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [Parameter(Mandatory)][guid[]]$DeviceId,
        [switch]$RemoveExisting
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Remove-PvsDiskLocatorFromDevice {
    [CmdletBinding(SupportsShouldProcess)] param(
        [Parameter(Mandatory)][guid]$DiskLocatorId,
        [Parameter(Mandatory)][guid[]]$DeviceId
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Update-PvsInventory {
    [CmdletBinding(SupportsShouldProcess)] param()
    Invoke-LabPvs $PSCmdlet
}
