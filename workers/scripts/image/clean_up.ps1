# Undoes whatever a token's scripts left behind. Only a PVS mount needs the snap-in, so a server
# without it can still be cleaned.
Use-Scratch {
    $Scratch.StopOrphans()
    $needsSnapIn = $Scratch.Read('mount-vdisk') -and -not $Parameters.has_snap_in
    if (-not $needsSnapIn) {
        Undo-Mount
        $Scratch.Remove()
    }
    Write-Result @{ needs_snap_in = $needsSnapIn }
}
