# Turns a runspace into a lab server's Windows PowerShell, then waits for one command and runs it.
$global:LabSocket = [Net.Sockets.Socket]::new('Unix', 'Stream', 'Unspecified')
$LabSocket.Connect([Net.Sockets.UnixDomainSocketEndPoint]::new($env:LAB_SOCKET))
[AppDomain]::CurrentDomain.GetData('LabSockets').Add($LabSocket)
$global:LabStream = [Net.Sockets.NetworkStream]::new($LabSocket)
$global:LabReplies = [IO.StreamReader]::new($LabStream)

# Loading by name would first search every module for it.
Import-Module "$PSHOME/Modules/Microsoft.PowerShell.Utility/Microsoft.PowerShell.Utility.psd1"

# Windows PowerShell leaves text that looks like a date as text.
$global:PSDefaultParameterValues['ConvertFrom-Json:DateKind'] = 'String'

function global:Send-LabCall([string]$Call, [Collections.IDictionary]$Arguments) {
    $request = @{ call = $Call; arguments = $Arguments }
    $json = ConvertTo-Json $request -Compress -Depth 20 -EscapeHandling EscapeNonAscii
    $LabStream.Write([Text.Encoding]::ASCII.GetBytes("$json`n"))
    $reply = $LabReplies.ReadLine()
    if ($null -eq $reply) { [Environment]::Exit(1) }  # the lab has stopped
    ConvertFrom-Json $reply
}

function global:Invoke-Lab([string]$Call, [Collections.IDictionary]$Arguments) {
    $reply = Send-LabCall $Call $Arguments
    if ($reply.error) { throw [ComponentModel.Win32Exception]::new([int]$reply.error.code, $reply.error.message) }
    $reply.result
}

foreach ($LabFile in [IO.Directory]::GetFiles("$PSScriptRoot/../powershell", '*.ps1')) { . $LabFile }

# Compile the common paths now, while nobody waits.
$null = ConvertFrom-Json (ConvertTo-Json @{ a = @(1, 0.5, 'b', $true, @{ c = $null }) } -Compress)

$LabCommand = Invoke-Lab 'command'
foreach ($LabVariable in $LabCommand.environment.PSObject.Properties) {
    [Environment]::SetEnvironmentVariable($LabVariable.Name, $LabVariable.Value)
}
. ([scriptblock]::Create($LabCommand.text))
