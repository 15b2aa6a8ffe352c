$null = Stop-PvsTask -TaskId $Parameters.task
Write-Result @{}
