# Loads, walks and unloads copies of hives of the image that survey.ps1 mounted.
Use-Scratch {
    $wire = New-Wire
    Use-Volume { [PvsPortal.Copies]::Load($Scratch, $Volume, $wire, $Parameters.piece_size) }
    $wire.EndReply()
}
Write-Result @{}
