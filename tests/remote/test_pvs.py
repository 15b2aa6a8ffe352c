from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.remote.conftest import CREATED
from workers.remote import pvs
from workers.remote.errors import ConnectionLost, PvsError, RemoteError, ScriptFailed


def versions(farm):
    [vdisk] = pvs.read_farm(farm.connect(), farm.vdisk_id).vdisks
    return vdisk.versions


def test_a_farm_is_read_in_one_command_without_changes_or_passwords(small_farm):
    farm = small_farm
    farm.lab.add_vdisk(farm.name, farm.store, f"{farm.vdisk}-other", CREATED)
    farm.add_version("production", "2024-05-01T10:00:00")
    farm.add_version("production")
    farm.add_version("test", "Büro 😀 $(exit)")
    farm.add_device("desk", "production", running_version=0)
    farm.add_device("idle", "test")
    farm.lab.set_free_space(farm.name, farm.store, 1234)
    farm.lab.set_up(farm.other_server, False)

    state = pvs.read_farm(farm.connect())

    assert (state.name, state.answered_by) == (farm.name, farm.server)
    assert [server.status for server in state.servers] == ["up", "down"]
    assert [(store.name, store.free_mb) for store in state.stores] == [(farm.store, 1234)]
    vdisk, other = state.vdisks
    assert (vdisk.id, vdisk.store_id, vdisk.is_private) == (
        farm.vdisk_id,
        state.stores[0].id,
        False,
    )
    assert [version.number for version in other.versions] == [0]
    assert [(v.number, v.access, v.description, v.device_count) for v in vdisk.versions] == [
        (0, "production", "", 1),
        (1, "production", "2024-05-01T10:00:00", 0),
        (2, "production", "", 0),
        (3, "test", "Büro 😀 $(exit)", 0),
    ]
    top = vdisk.versions[-1]
    assert (top.created_at, top.file_name) == (CREATED, f"{farm.vdisk}.3.avhdx")
    assert top.can == {"promote", "delete", "revert_maintenance"}
    assert top.replicas == {farm.server: "current", farm.other_server: "unreachable"}
    assert [(device.type, device.vdisk_id, device.version) for device in state.devices] == [
        ("production", farm.vdisk_id, 0),
        ("test", farm.vdisk_id, None),
    ]
    assert len(farm.events("command")) == 1
    assert farm.events("change") == farm.events("secret") == []


def test_reading_one_vdisk_leaves_out_the_other_vdisks_but_no_device(small_farm):
    farm = small_farm
    other = f"{farm.vdisk}-other"
    with farm.lab.edit() as lab_state:
        farm.lab.add_vdisk(farm.name, farm.store, other, CREATED)
        for number in range(1001):
            farm.lab.add_device(farm.name, f"{other}{number}", "Desktops", "production", other)
    farm.lab.fault("Get-PvsStoreFreeSpace", code=60)

    state = pvs.read_farm(farm.connect(), farm.vdisk_id)

    assert [vdisk.name for vdisk in state.vdisks] == [farm.vdisk]
    assert len({device.id for device in state.devices}) == len(state.devices) == 1001
    assert {device.vdisk_id for device in state.devices} == {lab_state.vdisks[other].id}
    assert state.stores[0].free_mb is None
    with farm.lab.edit() as lab_state:
        lab_state.devices.clear()  # they would slow the tests that share this lab


def test_merges_and_pending_releases_are_told_apart(small_farm):
    farm = small_farm
    farm.add_version("production")
    with farm.lab.console(farm.vdisk) as chain:
        merge = chain.merge(new_base=True, access="test")
    assert [(v.access, v.is_merge) for v in versions(farm)[1:]] == [
        ("production", False),
        ("test", True),
    ]
    with farm.lab.console(farm.vdisk) as chain:
        chain.release(chain.find(merge.number), "production", datetime.now(UTC) + timedelta(days=1))
    assert [version.is_pending for version in versions(farm)] == [False, False, True]


def test_a_version_goes_from_maintenance_through_test_to_production(small_farm):
    farm, conn = small_farm, small_farm.connect()
    farm.lab.set_replication_lag(None)

    ref = pvs.new_version(conn, farm.vdisk_id, 'Adds "Reader"; $(whoami)')
    new = versions(farm)[-1]
    assert (new.number, new.created, new.access) == (ref.number, ref.created, "maintenance")
    assert new.description == 'Adds "Reader"; $(whoami)'
    assert new.replicas == {farm.server: "current", farm.other_server: "missing"}

    pvs.release_version(conn, ref, "test")
    assert farm.accesses()[1] == "test"
    pvs.release_version(conn, ref, "production")
    pvs.describe_version(conn, ref, "")
    farm.lab.set_replication_lag(0)
    new = versions(farm)[-1]
    assert (new.access, new.description) == ("production", "")
    assert set(new.replicas.values()) == {"current"}


def test_a_release_whose_reply_was_lost_can_be_repeated(small_farm):
    ref = small_farm.add_version("maintenance")
    small_farm.lab.fault("Invoke-PvsPromoteDiskVersion", "drop", when="after")
    with pytest.raises(ConnectionLost):
        pvs.release_version(small_farm.connect(), ref, "production")

    pvs.release_version(small_farm.connect(), ref, "production")

    assert small_farm.accesses()[1] == "production"
    assert len(small_farm.events("change")) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda conn, ref: pvs.release_version(conn, ref, "production"),
        lambda conn, ref: pvs.describe_version(conn, ref, "mine"),
        pvs.delete_version,
        pvs.set_override,
    ],
)
def test_a_version_that_took_over_a_number_is_left_alone(small_farm, change):
    with small_farm.lab.console(small_farm.vdisk) as chain:
        chain.new_version()
    ours = small_farm.ref(1)
    with small_farm.lab.console(small_farm.vdisk) as chain:
        chain.remove(chain.vdisk.highest)
        chain.new_version()

    with pytest.raises(ScriptFailed, match="now belongs to another version"):
        change(small_farm.connect(), ours)
    assert small_farm.events("change") == []


def test_a_version_in_test_blocks_a_new_one(small_farm):
    small_farm.add_version("test")
    with pytest.raises(ScriptFailed, match="Version 1 is still in Maintenance or Test"):
        pvs.new_version(small_farm.connect(), small_farm.vdisk_id, "")


def test_a_description_that_is_too_long_is_refused_before_anything_is_created(small_farm):
    with pytest.raises(RemoteError, match="252 characters"):
        pvs.new_version(small_farm.connect(), small_farm.vdisk_id, "😀" * 126)
    assert small_farm.events("command") == []


def test_a_version_left_without_its_description_is_named(small_farm):
    small_farm.lab.fault("Set-PvsDiskVersion", code=32)
    with pytest.raises(ScriptFailed, match="Version 1 was created, but"):
        pvs.new_version(small_farm.connect(), small_farm.vdisk_id, "")


def test_a_booted_maintenance_version_is_neither_released_nor_deleted(small_farm):
    ref = small_farm.add_version("maintenance")
    device = small_farm.add_device("builder", "maintenance")
    small_farm.lab.boot(device, 1)
    with pytest.raises(ScriptFailed, match="running on 1 device"):
        pvs.release_version(small_farm.connect(), ref, "test")
    with pytest.raises(ScriptFailed, match="running on 1 device"):
        pvs.delete_version(small_farm.connect(), ref)

    small_farm.lab.shut_down(device)
    pvs.delete_version(small_farm.connect(), ref)

    assert small_farm.accesses() == {0: "production"}
    assert not small_farm.lab.tree(small_farm.vdisk, 1).exists()


def test_a_production_version_is_neither_deleted_nor_lowered(small_farm):
    ref = small_farm.add_version("production")
    with pytest.raises(ScriptFailed, match="Roll back instead"):
        pvs.delete_version(small_farm.connect(), ref)
    with pytest.raises(ScriptFailed, match="in Production already"):
        pvs.release_version(small_farm.connect(), ref, "test")
    with pytest.raises(ValueError, match="not to 'maintenance'"):
        pvs.release_version(small_farm.connect(), ref, "maintenance")
    assert small_farm.events("change") == []


def test_only_the_version_named_is_deleted_or_released(small_farm):
    lower = small_farm.add_version("test")
    small_farm.add_version("maintenance")
    with pytest.raises(ScriptFailed, match="no longer the newest"):
        pvs.delete_version(small_farm.connect(), lower)
    with pytest.raises(ScriptFailed, match="Version 9 is no longer in PVS"):
        pvs.delete_version(small_farm.connect(), replace(lower, number=9))

    pvs.release_version(small_farm.connect(), lower, "production")

    assert small_farm.accesses() == {0: "production", 1: "production", 2: "maintenance"}


def test_an_override_moves_devices_to_an_older_version_until_it_is_cleared(small_farm):
    farm = small_farm
    farm.add_version("production")
    in_test = farm.add_version("test")
    device = farm.add_device("desk", "production")
    with pytest.raises(ScriptFailed, match="Choose a version that is in Production"):
        pvs.set_override(farm.connect(), in_test)

    pvs.set_override(farm.connect(), farm.ref(0))
    assert farm.lab.boot(device) == 0
    base = versions(farm)[0]
    assert (base.access, base.is_override) == ("production", True)

    pvs.clear_override(farm.connect(), farm.vdisk_id)
    assert farm.lab.boot(device) == 1


def test_a_full_store_is_reported_with_what_to_do(small_farm):
    small_farm.lab.set_free_space(small_farm.name, small_farm.store, 0)
    with pytest.raises(PvsError, match=r"out of space\. Free some.*PVS error 104") as caught:
        pvs.new_version(small_farm.connect(), small_farm.vdisk_id, "")
    assert caught.value.code == 104


def test_a_code_without_advice_keeps_the_words_of_pvs(small_farm):
    small_farm.lab.fault("Get-PvsFarm", code=24)
    with pytest.raises(PvsError, match=r"PVS console\. \(PVS error 24: The lab was told"):
        pvs.read_farm(small_farm.connect())


def test_a_missing_snap_in_is_named(small_farm):
    with small_farm.lab.edit() as state:
        state.servers[small_farm.server].has_console = False
    with pytest.raises(ScriptFailed, match=r"^The PVS PowerShell snap-in .* Install the PVS con"):
        pvs.read_farm(small_farm.connect())


def test_the_path_of_a_version_is_this_servers_own_and_never_a_stale_copy(small_farm, run_text):
    farm = small_farm
    ref = {"ref": asdict(farm.add_version("maintenance"))}
    script = """$version = Get-CheckedVersion $Parameters.ref
        Write-Result @{ path = Get-VersionPath $Parameters.ref $version }"""
    with farm.lab.edit() as state:
        state.farms[farm.name].stores[farm.store].server_paths[farm.server] = "G:\\"
    farm.lab.set_replication_lag(None)
    farm.lab.release(farm.vdisk, "test")

    assert run_text(script, ref, libraries=["Pvs.ps1"]) == {"path": f"G:\\{farm.vdisk}.1.avhdx"}
    with pytest.raises(ScriptFailed, match="out of date"):
        run_text(script, ref, libraries=["Pvs.ps1"], server=farm.other_server)


def test_only_an_unlocked_maintenance_version_is_writable(small_farm, run_text):
    def check(number, first=""):
        script = f"{first}; Assert-Writable $Parameters; Write-Result @{{ ok = $true }}"
        return run_text(script, asdict(small_farm.ref(number)), libraries=["Pvs.ps1"])

    with pytest.raises(ScriptFailed, match="not in Maintenance"):
        check(0)
    small_farm.add_version("maintenance")
    small_farm.add_device("desk", "production", running_version=0)
    assert check(1) == {"ok": True}
    with pytest.raises(ScriptFailed, match=f"locked by {small_farm.server}"):
        check(1, first="Mount-PvsDisk -DiskLocatorId $Parameters.vdisk_id")
