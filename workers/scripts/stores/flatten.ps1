# Copies a version's chain of files into the staging folder, and makes one base disk of them there.
# A chain cannot take another name, since each file finds its parent by name.
$folder = Open-Store
Assert-NameFree
$source = $Parameters.source
Open-Folder Source $source.folder $source.account
$found = Get-Files Source
$bytes = 0
foreach ($name in $Parameters.files) {
    if (-not $found[$name]) { throw "$name is missing from $($source.folder). Replicate that store, then try again." }
    $bytes += $found[$name].Length
}
Assert-Room (2 * $bytes)

Reset-Staging
foreach ($name in $Parameters.files) { Copy-ToStaging $source.folder $folder $name }

# diskpart tells a disk's format by its extension, and knows none of a differencing disk's.
$staging, $format = $Parameters.staging, $Parameters.format
Move-Item -LiteralPath "Store:\$staging\$($Parameters.files[-1])" -Destination "Store:\$staging\+top.$format"
Write-Log "Making one disk of $($Parameters.files.Count) file(s)"
$command = "create vdisk file=`"$folder\$staging\+whole.$format`" source=`"$folder\$staging\+top.$format`" type=expandable"
Set-Content -LiteralPath "Store:\$staging\diskpart.txt" -Value $command
$said = diskpart.exe /s "$folder\$staging\diskpart.txt"
if ($LASTEXITCODE -ne 0) {
    throw "diskpart could not make one disk of the chain. Merge the source to a new base, and copy that version. $($said -notmatch '\d+ percent')"
}
Write-Result @{}
