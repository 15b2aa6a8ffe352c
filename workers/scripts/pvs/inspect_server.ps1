# Needs no snap-in, so that it also describes a server that lacks one.
$limits = @{}
foreach ($name in $Parameters.limits) {
    $setting = Get-Item -LiteralPath "WSMan:\localhost\$name" -ErrorAction Ignore
    if ($setting) { $limits[$name] = [long]$setting.Value }
}
Write-Result @{ powershell = "$($PSVersionTable.PSVersion)"; limits = $limits }
