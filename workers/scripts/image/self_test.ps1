# Applies small plans to a scratch hive and folder, and reports what stopped each, if anything.
Use-Scratch {
    $Scratch.StopOrphans()
    Undo-Mount
    $volume = $Scratch.NewFolder('image')
    try {
        [PvsPortal.Hive]::Create($Scratch, $volume, $Parameters.hive)
        $stops = foreach ($request in $Parameters.requests) {
            $blocks = [Collections.Queue]::new()
            $blocks.Enqueue([Convert]::FromBase64String($request))
            $wire = [PvsPortal.Wire]::new({ if ($blocks.Count) { , $blocks.Dequeue() } }, {}, {}, {})
            try { [PvsPortal.Plan]::new($wire).Apply($Scratch, $volume); '' }
            catch { $_.Exception.GetBaseException().Message }
            Undo-Mount
        }
    }
    finally { $volume.Dispose() }
    $Scratch.Remove()
    Write-Result @{ stops = @($stops) }
}
