Write-Result (Get-Settings $Parameters.vdisk_id)
