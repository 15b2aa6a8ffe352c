# Compiles C# as Add-Type does, but with its Win32 functions forwarded to lab/win32, and only once.
function global:Add-Type([string]$TypeDefinition) {
    $build = Invoke-Lab 'Add-Type' @{ source = $TypeDefinition; powershell = "$($PSVersionTable.PSVersion)" }
    if ($build.source) {
        # .NET calls obsolete some of what is right for the .NET Framework.
        $draft = "$($build.assembly).$PID.dll"
        Microsoft.PowerShell.Utility\Add-Type -TypeDefinition $build.source -OutputAssembly $draft `
            -IgnoreWarnings -WarningAction SilentlyContinue
        [IO.File]::Move($draft, $build.assembly, $true)
    }
    Invoke-Lab 'Connect-Win32' @{ socket = "$env:LAB_SOCKET.win32" }
    $null = [Reflection.Assembly]::LoadFrom($build.assembly)
}
