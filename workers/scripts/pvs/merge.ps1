$ref = $Parameters.ref
$top = Get-CheckedVersion $ref -Highest
$isAllowed = if ($Parameters.new_base) { $top.CanMergeBase } else { $top.CanMerge }
if (-not $isAllowed) {
    throw 'PVS does not allow this merge now. Check that every version is in Production and on every server, and that the vDisk is not mounted.'
}

$task = 0
$options = if ($Parameters.new_base) { @{ NewBase = $true } } else { @{} }
try {
    # Here 1 means Test. Without -Access, the farm's merge mode could send it straight to Production.
    $null = Merge-PvsDisk -DiskLocatorId $ref.vdisk_id -Access 1 @options
}
catch {
    if ((Get-ReturnCode $_) -ne 177) { throw }  # it goes on as a task, which the message names
    if ((Get-Failure $_).message -match 'Task\s*Id\D{0,8}(\d+)') { $task = [int]$Matches[1] }
}
foreach ($version in Get-Versions $ref.vdisk_id) {
    if ($version.Access -eq $MergingAccess -and $version.TaskId) { $task = [int]$version.TaskId }
}
Write-Result @{ task = $task }
