# Mounts a version read-only, lists its files and hashes its hives. It stays mounted.
Use-Scratch {
    $wire = New-Wire
    Use-Mount {
        Mount-ForReading $Parameters.ref
        Use-Volume {
            [PvsPortal.Reading]::List($Scratch, $Volume, $wire)
            [PvsPortal.Reading]::Hash($Volume, $wire)
        }
        $wire.EndReply()
    }
}
Write-Result @{}
