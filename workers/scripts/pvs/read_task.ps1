$task = Get-PvsTask -TaskId $Parameters.task -Fields State, MapiException
$percent = if ($task.State -eq 0) { Get-PvsTaskStatus -TaskId $Parameters.task } else { 100 }
Write-Result @{ state = [int]$task.State; percent = [int]$percent; error = "$($task.MapiException)" }
