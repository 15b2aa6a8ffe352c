# Hashes files of the image that survey.ps1 mounted.
Use-Scratch {
    $wire = New-Wire
    Use-Volume { [PvsPortal.Reading]::Hash($Volume, $wire) }
    $wire.EndReply()
}
Write-Result @{}
