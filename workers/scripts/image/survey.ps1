# Mounts a version read-only, lists its files and hashes its hives. It stays mounted.
Use-Scratch {
    Use-Mount {
        Mount-ForReading $Parameters.ref
        $wire = New-Wire
        Use-Volume {
            [PvsPortal.Reading]::List($Scratch, $Volume, $wire)
            [PvsPortal.Reading]::Hash($Volume, $wire)
        }
        $wire.EndReply()
    }
}
Write-Result @{}
