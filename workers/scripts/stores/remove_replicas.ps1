# Deletes this server's files of a copy that PVS no longer has.
$null = Open-Store
if (-not @(Get-NamedLocators).Count) {
    $found = Get-Files Store
    foreach ($name in $Parameters.files) {
        if ($found[$name]) { Remove-Item -LiteralPath "Store:\$name" }
    }
}
Write-Result @{}
