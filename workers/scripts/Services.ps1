# This server's services. Nothing here needs the PVS snap-in, or a second hop.
$ControlKey = 'HKLM:\SYSTEM\CurrentControlSet\Control'
$ScmKey = "$ControlKey\SecurePipeServers\SCM"
$ExemptionList = 'RemoteAccessCheckExemptionList'

# In Windows PowerShell, sc without its extension is Set-Content.
function Invoke-Sc([string[]]$Words) {
    $lines = @(foreach ($line in sc.exe @Words) { "$line".Trim() })
    if ($LASTEXITCODE -eq 0) { return $lines -join '' }
    $advice = switch ($LASTEXITCODE) {
        5 { "Make the farm's account a local administrator there." }
        1058 { 'The service is disabled. Set it to start automatically, then try again.' }
        default { "Look in that server's System event log." }
    }
    throw "sc.exe $($Words[0]) $($Words[1]) failed on $env:COMPUTERNAME. $advice ($(($lines -ne '') -join ' '))"
}

function Get-InstalledService([string]$Name) {
    $service = Get-WmiObject -Class Win32_Service -Filter "Name='$Name'"
    if (-not $service) { throw "$env:COMPUTERNAME has no service named $Name. Repair its PVS installation." }
    $service
}

# Given a SID, or SDDL's abbreviation for one.
function Get-Account([string]$Spelling) {
    $sid = New-Object -TypeName Security.Principal.SecurityIdentifier -ArgumentList $Spelling
    $name = ''
    try { $name = $sid.Translate([Security.Principal.NTAccount]).Value }
    catch { $name = '' }  # deleted, or of a domain that does not answer
    @{ sid = "$($sid.Value)"; name = "$name" }
}

function Find-Account([string]$Text) {
    try {
        if ($Text -like 'S-1-*') { return Get-Account $Text }
        $account = New-Object -TypeName Security.Principal.NTAccount -ArgumentList $Text
        Get-Account $account.Translate([Security.Principal.SecurityIdentifier]).Value
    }
    catch { $null }
}

# Signing in by name alone (S4U) gives nested and local groups too, and takes no password.
function Get-MachineSids([string]$Server, [string]$Domain) {
    $name = ($Server -replace '^(.{15}).+', '$1') + '$@' + $Domain
    try { $identity = New-Object -TypeName Security.Principal.WindowsIdentity -ArgumentList $name }
    catch { return $null }
    $sids = @("$($identity.User.Value)") + @(foreach ($group in $identity.Groups) { "$($group.Value)" })
    $identity.Dispose()
    , $sids
}

# An absent value gives $null, and an empty one an empty array.
function Get-Exemptions {
    $values = Get-ItemProperty -LiteralPath $ScmKey -Name $ExemptionList -ErrorAction SilentlyContinue
    if ($null -eq $values) { return $null }
    , @(foreach ($name in $values.$ExemptionList) { "$name" })
}

function Get-Facts {
    $permissions = @{ descriptors = @{}; accounts = @{}; exemptions = $null }
    # The cast takes off a wrapper that Windows PowerShell would write as an object.
    $exemptions = Get-Exemptions
    if ($null -ne $exemptions) { $permissions.exemptions = [string[]]$exemptions }
    $services = @{}
    foreach ($name in $Parameters.services) {
        $service = Get-InstalledService $name
        $services[$name] = @{ state = "$($service.State)".ToLowerInvariant(); runs_as = "$($service.StartName)" }
        $descriptor = "$(Invoke-Sc 'sdshow', $name)"
        $permissions.descriptors[$name] = $descriptor
        foreach ($found in [regex]::Matches($descriptor, '\((?:[^;()]*;){5}([A-Z]{2}|S-[\d-]+)[;)]')) {
            $spelling = $found.Groups[1].Value
            if (-not $permissions.accounts.ContainsKey($spelling)) { $permissions.accounts[$spelling] = Get-Account $spelling }
        }
    }
    $machines = @{}
    $domain = (Get-WmiObject -Class Win32_ComputerSystem).Domain
    foreach ($server in $Parameters.servers) {
        $machines[$server] = $null
        $sids = Get-MachineSids $server $domain
        if ($null -ne $sids) { $machines[$server] = [string[]]$sids }
    }
    $system = Get-WmiObject -Class Win32_OperatingSystem
    $control = Get-ItemProperty -LiteralPath $ControlKey -Name RemoteAccessExemption -ErrorAction SilentlyContinue
    @{
        permissions  = $permissions
        services     = $services
        machines     = $machines
        build        = [int]$system.BuildNumber
        booted_at    = $system.ConvertToDateTime($system.LastBootUpTime).ToUniversalTime().ToString('s') + 'Z'
        is_guard_off = [bool]($control -and $control.RemoteAccessExemption)
    }
}
