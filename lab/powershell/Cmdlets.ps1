# What the stand-in cmdlets share, and the door to the PVS snap-in.

function global:Send-LabCmdlet($Cmdlet) {
    $arguments = @{}
    foreach ($bound in $Cmdlet.MyInvocation.BoundParameters.GetEnumerator()) {
        if ([Management.Automation.Cmdlet]::CommonParameters.Contains($bound.Key)) { continue }
        if ($bound.Key -eq 'Confirm') { continue }
        $arguments[$bound.Key] = if ($bound.Value -is [switch]) { $bound.Value.IsPresent } else { , $bound.Value }
    }
    Send-LabCall $Cmdlet.MyInvocation.MyCommand.Name $arguments
}

# Like a real cmdlet's, the error stops a script only if the script asks for that.
function global:Write-LabError($Cmdlet, [Exception]$Exception) {
    $Cmdlet.WriteError([Management.Automation.ErrorRecord]::new($Exception, 'Lab', 'NotSpecified', $null))
}

# The PVS cmdlets exist only after a script has loaded the snap-in from where the console puts it.
function global:Import-Module {
    [CmdletBinding()] param([Parameter(Mandatory, Position = 0)][string]$Name, [switch]$DisableNameChecking)
    if ($Name.Replace('\', '/') -ne "$env:ProgramFiles/Citrix/Provisioning Services Console/Citrix.PVS.SnapIn.dll") {
        return Microsoft.PowerShell.Core\Import-Module @PSBoundParameters -Global
    }
    $reply = Send-LabCall 'Import-PvsSnapIn' @{ Name = $Name }
    if ($reply.error) { return Write-LabError $PSCmdlet ([IO.FileNotFoundException]::new($reply.error.message)) }
    foreach ($file in [IO.Directory]::GetFiles("$PSScriptRoot/snapin", '*Cmdlets.ps1')) { . $file }
}
