import pytest

from workers.remote.errors import ScriptFailed

# `Try-It { ... }` gives the PVS or Windows code with which a block fails, or 0.
PREAMBLE = """
$disk = @{ DiskLocatorId = $Parameters.id }
function Get-Accesses { , @((Get-PvsDiskVersion @disk | Sort-Object Version).Access) }
function Try-It($Block) {
    try { $null = & $Block; 0 }
    catch {
        if ($_.Exception.GetType().Name -ne 'PvsException') { return $_.Exception.NativeErrorCode }
        $_.Exception.InnerException.returnCode
    }
}
"""


@pytest.fixture
def outputs(small_farm, run_text):
    """What some PowerShell puts out, as a list."""

    def run(text, server=None):
        parameters = {"id": small_farm.vdisk_id, "files": f"D:\\Stores\\Images\\{small_farm.vdisk}"}
        script = f"{PREAMBLE}\nWrite-Result @{{ all = @({text}) }}"
        return run_text(script, parameters, libraries=["Pvs.ps1"], server=server)["all"]

    return run


def test_the_cmdlets_exist_only_once_the_snap_in_is_loaded(run_text):
    with pytest.raises(ScriptFailed, match="'Get-PvsFarm' is not recognized"):
        run_text("Get-PvsFarm")


def test_the_defaults_are_as_dangerous_as_those_of_pvs(outputs):
    assert outputs("""
        $null = New-PvsDiskMaintenanceVersion @disk; Get-Accesses
        Invoke-PvsPromoteDiskVersion @disk; Get-Accesses
        Set-PvsOverrideVersion @disk -Version 0; Get-Accesses
        Set-PvsOverrideVersion @disk; Get-Accesses
        Invoke-PvsRevertDiskVersion @disk -Test; Get-Accesses
        Invoke-PvsPromoteDiskVersion @disk -TestVersion 1
        Merge-PvsDisk @disk -NewBase -Access 1; Get-Accesses
        Invoke-PvsRevertDiskVersion @disk; Get-Accesses
        Remove-PvsDiskVersion @disk; Remove-PvsDiskVersion @disk; Get-Accesses
    """) == [[0, 1], [0, 0], [3, 0], [0, 0], [0, 7], [0, 0, 6], [0, 0, 5], [0]]


def test_an_error_has_the_shape_of_pvs_and_stops_a_script_only_on_request(outputs):
    assert outputs("""
        Get-PvsDiskVersion -DiskLocatorId (New-Guid) -ErrorAction SilentlyContinue -ErrorVariable e
        $e[0].Exception.GetType().Name; $inner = $e[0].Exception.InnerException
        $inner.GetType().Name; $inner.returnCode
    """) == ["PvsException", "EAException", 44]


def test_properties_have_the_types_of_pvs(outputs, small_farm):
    small_farm.add_version("test")
    assert outputs("""
        Invoke-PvsPromoteDiskVersion @disk -TestVersion 1 -ScheduledDate (Get-Date).AddDays(1)
        $version = Get-PvsDiskVersion @disk -Version 1
        $state = @(Get-PvsDiskInventory @disk)[0].State
        $version.DiskLocatorId, $version.CreateDate, $version.ScheduledDate, $state |
            ForEach-Object { $_.GetType().Name }
        $version.IsPending
    """) == ["Guid", "String", "DateTime", "String", True]


def test_an_inactive_device_claims_version_0_and_brings_its_password_unless_told(
    outputs, small_farm
):
    small_farm.add_version("production")
    small_farm.add_device("idle", "production")
    assert outputs("""Get-PvsDeviceInfo -Fields DiskVersion, DiskLocatorId
        Try-It { Get-PvsDeviceInfo -Fields Colour }""") == [
        {"DiskVersion": 0, "DiskLocatorId": "00000000-0000-0000-0000-000000000000"},
        3,
    ]
    assert small_farm.events("secret") == []
    assert outputs("(Get-PvsDeviceInfo).AdPassword") != []
    assert [event.name for event in small_farm.events("secret")] == ["Get-PvsDeviceInfo"]


def test_a_mapped_vdisk_refuses_changes_and_its_letter_is_not_that_of_windows(outputs, small_farm):
    small_farm.add_version("maintenance")
    assert outputs("""
        $letter = Mount-PvsDisk @disk; $letter
        (Get-PvsMountedDisk).Mapped
        (Get-Partition -DiskNumber (Get-Partition -DriveLetter $letter).DiskNumber).DriveLetter
        Try-It { Invoke-PvsPromoteDiskVersion @disk }
        Try-It { Remove-PvsDiskVersion @disk }
        Try-It { Mount-PvsDisk @disk }
    """) == ["E", True, "E", "F", 199, 199, 85]
    [mount] = small_farm.lab.mounts(small_farm.server)
    assert (mount.tree, mount.read_only) == (small_farm.lab.tree(small_farm.vdisk, 1), False)
    assert mount.roots[0] == "F:\\"

    small_farm.lab.set_replication_lag(None)
    assert outputs("Dismount-PvsDisk; Try-It { Dismount-PvsDisk }") == [17]
    assert small_farm.lab.mounts(small_farm.server) == []
    assert outputs("Try-It { Mount-PvsDisk @disk }", small_farm.other_server) == [61]


def test_an_image_is_writable_unless_told_and_a_server_takes_one(outputs, small_farm):
    small_farm.add_version("production")
    assert outputs("""
        $base = $Parameters.files + '.vhdx'; $child = $Parameters.files + '.1.avhdx'
        Try-It { Mount-DiskImage $child -Access ReadOnly }
        Try-It { Mount-DiskImage ($Parameters.files + '.2.avhdx') -StorageType VHDX }
        (Mount-DiskImage $base | Get-Disk).IsReadOnly
        Try-It { Mount-DiskImage $child -StorageType VHDX -Access ReadOnly }
        (Dismount-DiskImage $base).Attached
        $image = Mount-DiskImage $child -StorageType VHDX -Access ReadOnly -NoDriveLetter
        ($image | Get-Disk).IsReadOnly
        @($image | Get-Disk | Get-Partition).Count
    """) == [50, 2, False, 32, False, True, 2]
    [mount] = small_farm.lab.mounts(small_farm.server)
    assert (mount.number, mount.read_only) == (1, True)
    assert [root[:11] for root in mount.roots] == ["\\\\?\\Volume{"]
    assert [event.name for event in small_farm.events("change")] == ["Mount-DiskImage"]


def test_a_maintenance_version_that_is_booted_cannot_be_mounted(outputs, small_farm):
    small_farm.add_version("maintenance")
    small_farm.add_device("builder", "maintenance", running_version=1)
    assert outputs("""
        Try-It { Mount-PvsDisk @disk }
        $file = $Parameters.files + '.1.avhdx'
        Try-It { Mount-DiskImage $file -StorageType VHDX -Access ReadOnly }
        (Get-PvsDiskLocatorLock @disk).Exclusive
    """) == [101, 32, True]
