$result = @{ facts = Get-Facts; account = $null }
if ($Parameters.account) { $result.account = Find-Account $Parameters.account }
Write-Result $result
