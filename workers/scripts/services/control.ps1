$name = $Parameters.service

# sc.exe returns as soon as the service has taken the request.
function Wait-Settled {
    while (($state = (Get-InstalledService $name).State) -like '*Pending') { Start-Sleep -Milliseconds 500 }
    $state
}

function Set-State([string]$Verb, [string]$Wanted) {
    if ((Wait-Settled) -eq $Wanted) { return }
    $null = Invoke-Sc $Verb, $name
    $state = Wait-Settled
    if ($state -ne $Wanted) {
        throw "$name did not $Verb on $env:COMPUTERNAME, and is $state. Look in that server's Application event log."
    }
}

if ($Parameters.action -ne 'start') { Set-State 'stop' 'Stopped' }
if ($Parameters.action -ne 'stop') { Set-State 'start' 'Running' }
Write-Result @{ facts = Get-Facts }
