import os
import stat
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from lab.farm import Lab
from lab.farm.errors import PvsRefusal

CREATED = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    lab.add_farm("farm", "LAB\\svc", "secret")
    lab.add_server("farm", "A")
    lab.add_server("farm", "B")
    lab.add_store("farm", "store")
    lab.add_vdisk("farm", "store", "disk", CREATED)
    lab.set_replication_lag(0)
    return lab


def add_versions(lab, *accesses):
    for access in accesses:
        lab.add_version("disk", CREATED, "", access)


def refusal(lab, change):
    with pytest.raises(PvsRefusal) as caught, lab.console("disk") as chain:
        change(chain)
    return caught.value.code


def test_a_write_to_a_new_version_never_reaches_its_parent(lab):
    base = lab.tree("disk", 0)
    (base / "win.ini").write_text("old")
    os.utime(base / "win.ini", (1000, 1000))
    lab.sidecar("disk", 0).write_text("{}")
    add_versions(lab, "maintenance")
    copy = lab.tree("disk", 1) / "win.ini"
    assert (copy.stat().st_mtime, lab.sidecar("disk", 1).read_text()) == (1000, "{}")

    copy.write_text("new")
    lab.sidecar("disk", 1).write_text("[]")

    assert ((base / "win.ini").read_text(), lab.sidecar("disk", 0).read_text()) == ("old", "{}")


def test_a_deleted_version_takes_its_files_along_and_frees_its_number(lab):
    with lab.console("disk") as chain:
        first = chain.new_version()
        (lab.tree("disk", 1) / "left.txt").touch()
        lab.sidecar("disk", 1).write_text("{}")
        chain.remove(first)
        second = chain.new_version()
    assert (second.number, second.created > first.created) == (1, True)
    assert list(lab.tree("disk", 1).iterdir()) == []
    assert not lab.sidecar("disk", 1).exists()


def test_processes_that_edit_at_once_lose_nothing(lab):
    code = """import sys; from lab.farm import Lab
for n in range(30): Lab(sys.argv[1]).add_device("farm", f"{sys.argv[2]}{n}", "c", "test", "disk")"""
    processes = [subprocess.Popen([sys.executable, "-c", code, lab.folder, p]) for p in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(lab.read().devices) == 90


def test_an_edit_that_raises_changes_nothing(lab):
    def rename_then_fail(chain):
        chain.vdisk.description = "changed"
        chain.find(7)

    assert refusal(lab, rename_then_fail) == 175
    assert lab.read().vdisks["disk"].description == ""


def test_passwords_are_readable_by_their_owner_alone(lab):
    assert stat.S_IMODE((lab.private / "state.json").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("accesses", "change", "code"),
    [
        (["maintenance"], lambda c: c.new_version(), 160),
        (["test"], lambda c: c.new_version(), 160),
        (["production"], lambda c: c.release(c.find(1), "production"), 163),
        (["test"], lambda c: c.release(c.find(1), "production", CREATED), 178),
        ([], lambda c: c.remove(c.find(0)), 175),
        (["production", "production"], lambda c: c.remove(c.find(1)), 175),
        (["production", "production"], lambda c: c.revert(c.find(1), "test"), 175),
        (["test"], lambda c: c.override(c.find(1)), 175),
        (["production"], lambda c: c.merge(False, "test"), 194),
        (["production", "maintenance"], lambda c: c.merge(True, "test"), 194),
    ],
)
def test_the_rules_of_pvs_refuse_with_its_codes(lab, accesses, change, code):
    add_versions(lab, *accesses)
    assert refusal(lab, change) == code


def test_a_private_vdisk_has_no_new_versions(lab):
    with lab.edit() as state:
        state.vdisks["disk"].is_private = True
    assert refusal(lab, lambda chain: chain.new_version()) == 159


def test_devices_boot_a_release_only_once_it_is_replicated_and_due(lab):
    add_versions(lab, "maintenance")
    lab.add_device("farm", "desk", "c", "production", "disk")
    lab.set_replication_lag(None)
    lab.release("disk", "production")
    assert lab.boot("desk") == 0
    assert refusal(lab, lambda chain: chain.merge(True, "test")) == 195

    lab.set_replication_lag(0)
    lab.set_replication_lag(None)
    assert lab.boot("desk") == 1

    with lab.console("disk") as chain:
        chain.schedule(chain.find(1), datetime.now(UTC) + timedelta(days=1))
    assert lab.boot("desk") == 0
    assert refusal(lab, lambda chain: chain.new_version()) == 193


def test_one_maintenance_device_at_a_time_boots_a_maintenance_version(lab):
    add_versions(lab, "maintenance")
    for name, type in [("desk", "production"), ("one", "maintenance"), ("two", "maintenance")]:
        lab.add_device("farm", name, "c", type, "disk")
    assert refusal(lab, lambda chain: lab.boot("desk", 1)) == 175
    lab.boot("one", 1)
    assert refusal(lab, lambda chain: lab.boot("two", 1)) == 101


@pytest.mark.parametrize(("new_base", "replaced"), [(False, [1, 2]), (True, [0, 1, 2])])
def test_a_released_merge_frees_the_versions_that_it_replaces(lab, new_base, replaced):
    add_versions(lab, "production", "production")
    with lab.console("disk") as chain:
        merge = chain.merge(new_base, "test")
        assert chain.why_not_remove(chain.find(1))
        chain.release(merge, "production")
        assert [v.number for v in chain.vdisk.versions if v.is_merged_away] == replaced
        chain.remove(chain.find(1))
        assert chain.vdisk.file_name(merge) == ("disk.3.vhdx" if new_base else "disk.3.avhdx")


def test_a_release_can_start_a_merge(lab):
    add_versions(lab, *["production"] * 4, "maintenance")
    with lab.edit() as state:
        state.farms["farm"].automatic_merge = True
    lab.release("disk", "production")
    top = lab.read().vdisks["disk"].highest
    assert (top.number, top.kind, top.access) == (6, "merge", "maintenance")


def test_a_fault_waits_for_its_place_and_turn_and_is_used_up(lab):
    lab.fault("RegUnLoadKey", code=5, server="A", skip=1, times=2)
    assert lab.take_fault("RegUnLoadKey", "B") is None
    assert lab.take_fault("RegUnLoadKey", "A", "after") is None
    taken = [Lab(lab.folder).take_fault("RegUnLoadKey", "A") for _ in range(4)]
    assert [fault and fault.code for fault in taken] == [None, 5, 5, None]
