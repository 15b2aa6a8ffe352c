# Files in stores, and the settings of vDisks. Needs Pvs.ps1. An $Account is a username and password.

$DiskSettings = 'WriteCacheType', 'WriteCacheSize', 'LicenseMode', 'AdPasswordEnabled', 'HaEnabled',
    'PrinterManagementEnabled'
$LocatorSettings = 'RebalanceEnabled', 'RebalanceTriggerPercent', 'SubnetAffinity', 'ServerName'

function Get-StoreFolder([string]$Store, [string]$Server = $env:COMPUTERNAME) {
    $folder = (Get-PvsServerStore -ServerName $Server -StoreName $Store -Fields Path).Path
    if (-not $folder) { $folder = (Get-PvsStore -StoreName $Store -Fields Path).Path }
    "$folder".TrimEnd('\')
}

# A WinRM logon cannot reach a share by itself. Signing in again lets robocopy and diskpart in too.
function Open-Folder([string]$Drive, [string]$Folder, $Account) {
    $options = @{}
    if ($Folder -notlike '\\*') { $Folder += '\' }
    elseif ($Account.password) {
        $secret = [Net.NetworkCredential]::new('', $Account.password).SecurePassword
        $options.Credential = [pscredential]::new($Account.username, $secret)
    }
    try { $null = New-PSDrive -Name $Drive -PSProvider FileSystem -Root $Folder -Scope Global @options }
    catch {
        throw "$env:COMPUTERNAME cannot open $Folder as $($Account.username). Allow file sharing (TCP 445) between the servers, and give that account access. ($($_.Exception.Message))"
    }
}

function Open-Store {
    $folder = Get-StoreFolder $Parameters.store
    Open-Folder Store $folder $Parameters.account
    $folder
}

function Get-Files([string]$Drive) {
    $files = @{}
    foreach ($file in Get-ChildItem -LiteralPath "${Drive}:\" -File -Force) { $files[$file.Name] = $file }
    $files
}

# Files arrive in a folder of their own, so that PVS never sees half of one.
function Reset-Staging {
    Remove-Staging
    $null = New-Item -Path "Store:\$($Parameters.staging)" -ItemType Directory
}

function Remove-Staging {
    $path = "Store:\$($Parameters.staging)"
    if (Test-Path -LiteralPath $path) { Remove-Item -LiteralPath $path -Recurse -Force }
}

function Copy-ToStaging([string]$From, [string]$StoreFolder, [string]$Name) {
    Write-Log "Copying $Name from $From to $env:COMPUTERNAME"
    # By default robocopy tries a million times. A path that ends in a backslash would be misread.
    $said = robocopy.exe "$From\." "$StoreFolder\$($Parameters.staging)" $Name /J /R:1 /W:1 /NP /NJH /NJS
    if ($LASTEXITCODE -ge 8 -or -not (Test-Path -LiteralPath "Store:\$($Parameters.staging)\$Name")) {
        throw "robocopy could not copy $Name (exit code $LASTEXITCODE). Check the network and the store's free space, then try again. $said"
    }
}

function Assert-Room([double]$Bytes) {
    $free = [long](Get-PvsStoreFreeSpace -StoreName $Parameters.store -ServerName $env:COMPUTERNAME)
    $needed = [long]($Bytes / 1MB) + 1024
    if ($free -lt $needed) {
        throw "$($Parameters.store) has $free MB free on $env:COMPUTERNAME, and this needs $needed MB. Make room, then try again."
    }
}

function Get-NamedLocators {
    foreach ($locator in Get-PvsDiskLocator -Fields DiskLocatorId, DiskLocatorName, StoreName, Description) {
        if ($locator.DiskLocatorName -eq $Parameters.name -and $locator.StoreName -eq $Parameters.store) { $locator }
    }
}

function Assert-NameFree {
    $own = '^' + [regex]::Escape($Parameters.name) + '(\.\d+)?\.\w+$'
    if (@(Get-NamedLocators).Count -or @((Get-Files Store).Keys -match $own).Count) {
        throw "$($Parameters.store) already holds a vDisk or a file named $($Parameters.name), and nothing is overwritten. Start again with another name."
    }
}

function Get-Settings([guid]$VDiskId) {
    $settings = @{}
    $disk = Get-PvsDisk -DiskLocatorId $VDiskId -Fields $DiskSettings
    $locator = Get-PvsDiskLocator -DiskLocatorId $VDiskId -Fields $LocatorSettings
    foreach ($name in $DiskSettings) { $settings[$name] = $disk.$name }
    foreach ($name in $LocatorSettings) { $settings[$name] = $locator.$name }
    $settings.ServerName = "$($settings.ServerName)"
    $settings
}
