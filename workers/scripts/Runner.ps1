# Runs one script for the portal. Bootstrap.ps1, the only text on the command line, reads this file
# from standard input; the next line there is the request. Each line out is a JSON object with one
# member: log, progress, record or wants, and last of all result or error.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
Set-StrictMode -Version 1

$Portal = @{
    Output       = [IO.StreamWriter]::new([Console]::OpenStandardOutput(), [Text.Encoding]::ASCII, 65536)
    Blocks       = [Collections.Queue]::new()
    PayloadEnded = $false
    Result       = $null
}

function ConvertTo-AsciiJson($Value) {
    $json = ConvertTo-Json -InputObject $Value -Compress -Depth 20
    # Escapes survive any code page, and keep the lone surrogates that Windows allows in names.
    [regex]::Replace($json, '[^\x00-\x7e]', { param($found) '\u{0:x4}' -f [int]$found.Value[0] })
}

function Send-Message([string]$Kind, [string]$Json) {
    $Portal.Output.Write('{"' + $Kind + '":')
    $Portal.Output.Write($Json)
    $Portal.Output.Write("}`n")
    $Portal.Output.Flush()
}

function Write-Log([string]$Text) { Send-Message 'log' (ConvertTo-AsciiJson @{ text = $Text }) }

function Write-Fraction([double]$Done) { Send-Message 'progress' (ConvertTo-AsciiJson $Done) }

function Write-Record([hashtable]$Record) { Send-Message 'record' (ConvertTo-AsciiJson $Record) }

# For a record that is a JSON object in ASCII already.
function Write-Line([string]$Json) { Send-Message 'record' $Json }

# The result is sent once the script has ended, so it also vouches for every finally block.
function Write-Result([hashtable]$Result) { $Portal.Result = $Result }

# The portal sends a batch of blocks only when asked, and the whole batch is read at once. So
# neither side can be stuck writing while the other is, and memory holds one batch at most.
function Read-Payload {
    if ($Portal.Blocks.Count -eq 0 -and -not $Portal.PayloadEnded) {
        Send-Message 'wants' 'true'
        while ($true) {
            $line = $PortalInput.ReadLine()
            if ($null -eq $line) { throw 'The data from the portal was cut short. Try again.' }
            if ($line.Length -le 1) { break }
            $Portal.Blocks.Enqueue([Convert]::FromBase64String($line))
        }
        $Portal.PayloadEnded = $line -eq '.'
    }
    if ($Portal.Blocks.Count -eq 0) { return $null }
    return , $Portal.Blocks.Dequeue()
}

function Get-Failure($Caught) {
    for ($cause = $Caught.Exception; $cause; $cause = $cause.InnerException) {
        if ($cause.GetType().Name -eq 'EAException') {
            return @{ pvs_code = [int]$cause.returnCode; message = "$($cause.Message) $($cause.Details)" }
        }
    }
    @{
        message    = $Caught.Exception.GetBaseException().Message
        # A script that throws a sentence has explained itself; anything else needs its place.
        is_refusal = $Caught.TargetObject -is [string] -and $Caught.TargetObject -eq $Caught.FullyQualifiedErrorId
        line       = $Caught.InvocationInfo.ScriptLineNumber
    }
}

try {
    $PortalRequest = ConvertFrom-Json $PortalInput.ReadLine()
    # Windows cuts a machine's name to 15 characters.
    if ($PortalRequest.server -and ($PortalRequest.server -replace '^(.{15}).+', '$1') -ne $env:COMPUTERNAME) {
        return Send-Message 'error' (ConvertTo-AsciiJson @{ is_other_server = $true; message = "$env:COMPUTERNAME" })
    }
    $Parameters = $PortalRequest.parameters
    if ($PortalRequest.csharp) { Add-Type -TypeDefinition $PortalRequest.csharp }
    foreach ($PortalLibrary in $PortalRequest.libraries) { $null = . ([scriptblock]::Create($PortalLibrary)) }
    $null = & ([scriptblock]::Create($PortalRequest.script))
    if ($null -eq $Portal.Result) { throw 'The script ended without a result. Report this as a bug.' }
    Send-Message 'result' (ConvertTo-AsciiJson $Portal.Result)
}
catch {
    Send-Message 'error' (ConvertTo-AsciiJson (Get-Failure $_))
}
