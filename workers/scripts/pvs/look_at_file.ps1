# Opens a version's file by this server's own path, with the rights that a mount would have.
$path = Get-VersionPath $Parameters.ref (Get-CheckedVersion $Parameters.ref)
try { Write-Result @{ path = $path; written = ConvertTo-AsciiJson (Get-Item -LiteralPath $path).LastWriteTimeUtc; error = '' } }
catch { Write-Result @{ path = $path; written = ''; error = $_.Exception.Message } }
