# Writes a plan's operations into a maintenance version, and leaves nothing mounted or loaded.
Use-Scratch {
    $plan = [PvsPortal.Plan]::new((New-Wire))
    Use-Mount {
        Mount-ForWriting $Parameters.ref
        Use-Volume {
            $plan.Apply($Scratch, $Volume)
            Use-Lock { [PvsPortal.Hive]::UnloadAll($Scratch) }
            $Volume.Flush()
        }
    }
    Undo-Mount
    $Scratch.Remove()
}
Write-Result @{}
