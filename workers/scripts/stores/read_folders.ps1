$folders = @{}
foreach ($server in $Parameters.servers) { $folders[$server] = "$(Get-StoreFolder $Parameters.store $server)" }
Write-Result $folders
