# What the image scripts share. Each works in the scratch folder of $Parameters.token.

# The C# code explains itself in a sentence, which is passed on as the script's own.
function Use-Scratch([scriptblock]$Body) {
    $Scratch = $null
    try {
        $Scratch = [PvsPortal.Scratch]::new($env:ProgramData, $Parameters.token)
        & $Body
    }
    catch {
        $cause = $_.Exception.GetBaseException()
        if ($cause -is [PvsPortal.Surprise]) { throw $cause.Message }
        throw
    }
    finally {
        if ($Scratch) { $Scratch.Dispose() }
    }
}

function Use-Lock([scriptblock]$Locked) {
    $lock = $Scratch.Lock()
    try { & $Locked } finally { $lock.Dispose() }
}

# Gives $Volume: the image that this token has mounted.
function Use-Volume([scriptblock]$WithVolume) {
    $root = $Scratch.Read('root')
    if (-not $root) { throw "This job has no image mounted on $env:COMPUTERNAME. Run the job again." }
    $Volume = [PvsPortal.Volume]::new($root)
    try { & $WithVolume } finally { $Volume.Dispose() }
}

function New-Wire {
    [PvsPortal.Wire]::new(
        { Read-Payload },
        { param($Block) Write-Line ('{"block":"' + $Block + '"}') },
        { param($Text) Write-Log $Text },
        { param($Done) Write-Fraction $Done })
}
