# PVS's audit trail and tasks. lab/farm/history.py answers them.

function global:Get-PvsAuditTrail {
    [CmdletBinding()] param(
        [guid]$DiskLocatorId,
        [Parameter(Mandatory)][datetime]$BeginDate,
        [Parameter(Mandatory)][uint32[]]$Action,
        [string[]]$Fields
    )
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsTask {
    [CmdletBinding()] param([Parameter(Mandatory)][uint32]$TaskId, [string[]]$Fields)
    Invoke-LabPvs $PSCmdlet
}

function global:Get-PvsTaskStatus {
    [CmdletBinding()] param([Parameter(Mandatory)][uint32]$TaskId)
    Invoke-LabPvs $PSCmdlet
}

function global:Stop-PvsTask {
    [CmdletBinding(SupportsShouldProcess)] param([Parameter(Mandatory)][uint32]$TaskId)
    Invoke-LabPvs $PSCmdlet
}
