# Sends ranges of the file list, of copies of hives, and of files of the image that survey.ps1 mounted.
Use-Scratch {
    $wire = New-Wire
    Use-Volume { [PvsPortal.Reading]::Send($Scratch, $Volume, $wire) }
    $wire.EndReply()
}
Write-Result @{}
