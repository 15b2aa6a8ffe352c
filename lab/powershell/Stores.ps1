# How a script gets at the files in stores. lab/farm/stores.py answers these.

# The drive leads to a real folder, so every other cmdlet for files is PowerShell's own.
function global:New-PSDrive {
    [CmdletBinding()] param(
        [Parameter(Mandatory)][string]$Name,
        [Parameter(Mandatory)][ValidateSet('FileSystem')][string]$PSProvider,
        [Parameter(Mandatory)][string]$Root,
        [Parameter(Mandatory)][ValidateSet('Global')][string]$Scope,
        [pscredential]$Credential
    )
    $account = if ($Credential) { $Credential.UserName, $Credential.GetNetworkCredential().Password }
    $folder = Invoke-Lab 'New-PSDrive' @{ root = $Root; account = $account }
    Microsoft.PowerShell.Management\New-PSDrive -Name $Name -PSProvider FileSystem -Root $folder -Scope Global
}

function global:Invoke-LabCopier([string]$Program, [string[]]$Words) {
    $reply = Send-LabCall $Program @{ words = $Words }
    $global:LASTEXITCODE = if ($reply.error) { $reply.error.code } else { $reply.result }
    if ($reply.error) { $reply.error.message }
}

function global:robocopy.exe { Invoke-LabCopier 'robocopy' $args }

function global:diskpart.exe { Invoke-LabCopier 'diskpart' $args }
