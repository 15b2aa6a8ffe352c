# Writes only if all is still as the portal has just read it, and then reads back.
function Join-List($List) {
    if ($null -eq $List) { 'absent' } else { "present`n" + ($List -join "`n") }
}

$before, $after = $Parameters.before, $Parameters.after
$isAsRead = (Join-List (Get-Exemptions)) -ceq (Join-List $before.exemptions)
foreach ($name in $Parameters.services) {
    if ((Invoke-Sc 'sdshow', $name) -cne $before.descriptors.$name) { $isAsRead = $false }
}
if (-not $isAsRead) {
    throw "Someone changed the service rights of $env:COMPUTERNAME just now, so nothing was written. Look at them, then try again."
}

foreach ($name in $Parameters.services) {
    if ($after.descriptors.$name -cne $before.descriptors.$name) {
        $null = Invoke-Sc 'sdset', $name, $after.descriptors.$name
    }
}
if ((Join-List $after.exemptions) -cne (Join-List $before.exemptions)) {
    if ($null -eq $after.exemptions) {
        Remove-ItemProperty -LiteralPath $ScmKey -Name $ExemptionList
    }
    else {
        # Creating a key with -Force would empty it if it were there.
        if (-not (Test-Path -LiteralPath $ScmKey)) { $null = New-Item -Path $ScmKey }
        Set-ItemProperty -LiteralPath $ScmKey -Name $ExemptionList -Type MultiString -Value ([string[]]$after.exemptions)
    }
}
Write-Result @{ facts = Get-Facts }
