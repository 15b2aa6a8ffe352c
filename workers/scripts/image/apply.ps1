# Writes a plan's operations into a maintenance version, and leaves nothing mounted or loaded.
Use-Scratch {
    $plan = [PvsPortal.Plan]::new((New-Wire))
    $parents = Get-ParentTimes $Parameters.ref
    Use-Mount {
        Mount-ForWriting $Parameters.ref
        Use-Volume {
            $plan.Apply($Scratch, $Volume)
            Use-Lock { [PvsPortal.Hive]::UnloadAll($Scratch) }
            $Volume.Flush()
        }
    }
    Undo-Mount
    Assert-ParentsUnchanged $Parameters.ref $parents
    $Scratch.Remove()
}
Write-Result @{}
