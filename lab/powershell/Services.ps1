# Windows' services, accounts and live registry. lab/farm/services.py answers them.

function global:sc.exe {
    $reply = Invoke-Lab "sc.exe $($args[0])" @{ words = @($args) }
    $global:LASTEXITCODE = [int]$reply.code
    $reply.lines
}

function global:Get-WmiObject {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$Class, [string]$Filter)
    $row = Invoke-LabStorage $PSCmdlet
    if ($row) {
        Add-Member -InputObject $row -PassThru ScriptMethod ConvertToDateTime {
            [datetime]::ParseExact($args[0].Substring(0, 14), 'yyyyMMddHHmmss', $null)
        }
    }
}

# .NET has these three classes on Windows only.
function global:New-Object([string]$TypeName, [object[]]$ArgumentList) {
    if ($TypeName -notlike 'Security.Principal.*') { return Microsoft.PowerShell.Utility\New-Object @PSBoundParameters }
    $object = Invoke-Lab $TypeName @{ text = $ArgumentList[0] }
    Add-Member -InputObject $object ScriptMethod Dispose { }
    Add-Member -InputObject $object -PassThru ScriptMethod Translate {
        Invoke-Lab 'Translate' @{ text = $this.Value; to = $args[0].Name }
    }
}

function global:Get-ItemProperty {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$LiteralPath, [Parameter(Mandatory)][string]$Name)
    Invoke-LabStorage $PSCmdlet
}

function global:Set-ItemProperty {
    [CmdletBinding()] param(
        [Parameter(Mandatory)][string]$LiteralPath,
        [Parameter(Mandatory)][string]$Name,
        [Parameter(Mandatory)][ValidateSet('MultiString')][string]$Type,
        [Parameter(Mandatory)][AllowEmptyCollection()][AllowEmptyString()][string[]]$Value
    )
    Invoke-LabStorage $PSCmdlet
}

function global:Remove-ItemProperty {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$LiteralPath, [Parameter(Mandatory)][string]$Name)
    Invoke-LabStorage $PSCmdlet
}

function global:Test-Path {
    if ($args -like 'HKLM:*') { return Invoke-Lab 'Test-RegistryKey' @{ path = $args[-1] } }
    Microsoft.PowerShell.Management\Test-Path @args
}

function global:New-Item {
    if ($args -like 'HKLM:*') { return Invoke-Lab 'New-RegistryKey' @{ path = $args[-1] } }
    Microsoft.PowerShell.Management\New-Item @args
}
