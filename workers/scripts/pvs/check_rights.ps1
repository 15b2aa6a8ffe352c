Write-Result @{ role = [int](Get-PvsFarm -Fields Role).Role }
