# Runs one command after another, each in a new runspace and with standard streams of its own.
param([int]$Channel)

$assembly = [Reflection.Emit.AssemblyBuilder]::DefineDynamicAssembly('Libc', 'Run')
$builder = $assembly.DefineDynamicModule('Libc').DefineType('Libc', 'Public')
$signatures = @{ open = [string], [int]; dup2 = [int], [int]; close = , [int] }
foreach ($name in $signatures.Keys) {
    $builder.DefinePInvokeMethod(
        $name, 'libc', 'Public, Static, PinvokeImpl', 'Standard', [int], $signatures[$name], 'Cdecl', 'Ansi'
    ).SetImplementationFlags('PreserveSig')
}
$libc = $builder.CreateType()

function Set-Streams([string[]]$Paths) {
    foreach ($number in 0..2) {
        $opened = $libc::open($Paths[$number], [Math]::Min($number, 1))
        $null = $libc::dup2($opened, $number), $libc::close($opened)
    }
    $output, $errors = [IO.StreamWriter]::new([Console]::OpenStandardOutput()), [IO.StreamWriter]::new([Console]::OpenStandardError())
    $output.AutoFlush = $errors.AutoFlush = $true
    [Console]::SetOut($output)
    [Console]::SetError($errors)
}

$lab = [Net.Sockets.NetworkStream]::new([Net.Sockets.Socket]::new([Net.Sockets.SafeSocketHandle]::new($Channel, $true)))
$orders = [IO.StreamReader]::new($lab)
$environment = [Environment]::GetEnvironmentVariables()
while ($order = $orders.ReadLine()) {
    $env:LAB_SOCKET, $streams = $order.Split("`t")
    Set-Streams $streams
    # What would close when a process ends.
    $sockets = [Collections.Generic.List[IDisposable]]::new()
    [AppDomain]::CurrentDomain.SetData('LabSockets', $sockets)
    $runspace = [runspacefactory]::CreateRunspace($Host, [initialsessionstate]::CreateDefault2())
    $runspace.Open()
    $exitCode = 0
    try {
        $command = [powershell]::Create($runspace).AddCommand("$PSScriptRoot/prelude.ps1")
        $command.Commands.Commands[0].MergeMyResults('Error', 'Output')
        $null = $command.AddCommand('Out-Default').Invoke()
    }
    catch {
        [Console]::Error.WriteLine($_.Exception.GetBaseException().Message)
        $exitCode = 1
    }
    foreach ($socket in $sockets) { $socket.Dispose() }
    Set-Streams (, '/dev/null' * 3)
    $lab.WriteByte($exitCode)
    $runspace.Dispose()
    foreach ($name in [Environment]::GetEnvironmentVariables().Keys) {
        [Environment]::SetEnvironmentVariable($name, $(if ($environment.Contains($name)) { $environment[$name] } else { [NullString]::Value }))
    }
}
