"""Repairs as plain functions. The lab's regf code damages the hives, and heals them."""

from dataclasses import replace

import pytest

from lab.regf import Hive
from lab.regf.damage import FAULTS, inject
from lab.regf.heal import Healer
from lab.security import descriptor
from portal import hives
from portal.changes.model import VOLUME, Address
from portal.plans.repair.damage import Damage, address_of, branches_to_set_aside
from portal.plans.repair.donor import Donor
from portal.plans.repair.planner import extents_for, plan_repair
from portal.plans.repair.restoring import Extent, Offer
from tests.changes.images import CURRENT_VERSION, PROD, SERVICES, TEST, Disk
from tests.lab.regf_reading import libregf_contents

APP = r"SOFTWARE\Vendor\App"
PRIVATE = descriptor("O:SYG:SYD:P(A;CI;KA;;;SY)")
PACKAGES = rf"{CURRENT_VERSION}\Component Based Servicing\Packages"


def sound(disk=None, server="sql-prod1"):
    disk = disk or Disk()
    for key in (APP, rf"{APP}\A", rf"{APP}\A\Deep", rf"{APP}\B", r"SOFTWARE\Vendor\Other\Sub"):
        disk.set(key, Server=server)
    disk.key(APP).security = disk.key(rf"{APP}\A").security = PRIVATE
    return disk


def damaged(disk, *faults, kind="bad_key", path=APP):
    """The damage, and the disk as Windows leaves it once loaded."""
    disk = disk.copy()
    for fault, at in faults:
        area, _, inner = at.replace("CurrentControlSet", disk.control_set).partition("\\")
        inject(disk.hives[area], fault, inner)
    captured = disk.image()
    address = address_of(path, captured)
    if not faults:
        return Damage(kind, address, captured, captured), disk
    hive = disk.hives[area] = Hive(captured.hives[area].read())
    Healer(hive.cells, hive.root.cell).heal()
    set_aside = branches_to_set_aside(hives.scan(hive.flush()), [])
    for branch, new_name in set_aside.items():
        parent, _, name = branch.rpartition("\\")
        hive.key(parent).rename_subkey(name, new_name)
    return Damage(kind, address, captured, disk.image(), set_aside), disk


def repair(damage, donor, extent=Extent.DAMAGE, values=PROD):
    offer = Offer(damage, Donor(donor.image(), values, is_same_machine=values is PROD))
    return plan_repair(offer, extent, PROD)


def contents(disk):
    found = libregf_contents(disk.hives["SOFTWARE"].flush())
    return {
        path: (values, disk.hives["SOFTWARE"].key("\\".join(path)).security)
        for path, values in found.items()
        if "App.damaged-1" not in path
    }


def places(effects):
    return {it.path if it.name is None else f"{it.path}:{it.name}" for it in effects}


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - {"zeroed_page"}))
def test_each_fault_is_undone_and_what_is_newer_than_the_donor_stays(fault):
    donor = sound().set(r"SOFTWARE\Vendor\Uninstalled", Since=1)
    target = donor.copy().delete(r"SOFTWARE\Vendor\Uninstalled").set(r"SOFTWARE\Vendor\Other", N=2)
    damage, loaded = damaged(target, (fault, APP))

    planned = repair(damage, donor)

    assert (planned.plan.obstacles, planned.effects.loses) == ([], [])
    repaired = loaded.applied(planned.plan)
    assert contents(repaired) == contents(target)
    left = hives.scan(repaired.hives["SOFTWARE"].flush()).findings
    expected = [r"\Vendor\App.damaged-1"] if fault == "wrong_hash" else []
    assert [it.path for it in left if it.severity != "note"] == expected


def test_a_zeroed_page_is_made_good_throughout_the_hive():
    donor = sound()
    for number in range(200):
        donor.set(rf"SOFTWARE\Zed\Key{number:03}", Text=f"value {number}")
    damage, loaded = damaged(donor, ("zeroed_page", r"SOFTWARE\Zed\Key100"), path="SOFTWARE")

    planned = repair(damage, donor)

    assert (planned.plan.obstacles, planned.effects.loses) == ([], [])
    assert contents(loaded.applied(planned.plan)) == contents(donor)


def test_the_whole_subtree_can_be_mirrored_and_what_that_loses_is_listed():
    donor = sound()
    target = donor.copy().set(rf"{APP}\B", Server="newer").set(rf"{APP}\C", Level=1)
    damage, loaded = damaged(target, ("security_offset", APP))

    least, whole = (repair(damage, donor, extent) for extent in extents_for(damage))

    assert (places(least.effects.restores), least.effects.loses) == ({APP}, [])
    assert places(whole.effects.loses) == {rf"{APP}\B:Server", rf"{APP}\C", rf"{APP}\C:Level"}
    assert contents(loaded.applied(whole.plan)) == contents(donor)


def test_what_is_newer_than_the_donor_in_a_dropped_key_is_listed_as_lost():
    donor = sound()
    target = donor.copy().set(rf"{APP}\A", Server="newer", Added=1)

    effects = repair(damaged(target, ("unsorted", APP))[0], donor).effects

    assert places(effects.loses) == {rf"{APP}\A:Server", rf"{APP}\A:Added"}


def test_what_healing_drops_elsewhere_is_listed_and_covered_by_the_digest():
    donor, other = sound(), r"SOFTWARE\Vendor\Other"
    one, _ = damaged(donor, ("list_pointer", APP))
    two, loaded = damaged(donor, ("list_pointer", APP), ("list_pointer", other))

    alone, beside, wide = repair(one, donor), repair(two, donor), repair(two, donor, Extent.HIVE)

    assert places(beside.effects.drops) == {APP, other}
    assert places(beside.effects.loses) == {other}
    assert alone.plan.operations == beside.plan.operations
    assert alone.plan.digest != beside.plan.digest
    assert Extent.HIVE in set(extents_for(two)) - set(extents_for(one))
    assert contents(loaded.applied(wide.plan)) == contents(donor)


def test_lost_permissions_come_back_wherever_they_were_lost_and_nothing_else_changes():
    donor = sound()
    target = donor.copy().set(APP, Newer=1)
    wanted = contents(target)
    target.key(APP).security = target.key(rf"{APP}\A").security = descriptor("O:SYG:SYD:P")
    damage, loaded = damaged(target, kind="empty_dacl")

    assert contents(loaded.applied(repair(damage, donor).plan)) == wanted
    assert "nothing here" in repair(damage, target).plan.obstacles[0].reason


def test_a_donor_from_another_environment_is_rewritten_searched_and_keeps_its_identity():
    tcpip = rf"{SERVICES}\Tcpip"
    target = Disk().set(rf"{tcpip}\Parameters", Hostname="PROD")
    donor = Disk(target.store, control_set=2).set(
        rf"{tcpip}\Parameters", Hostname="TEST", Server="sql-test1", Blob=b"\0sql-test1\0"
    )
    path = r"SYSTEM\ControlSet001\Services\Tcpip"
    damage, loaded = damaged(target, ("list_pointer", tcpip), path=path)

    plan = repair(damage, donor, values=TEST).plan

    repaired = loaded.applied(plan)
    assert repaired.get(rf"{tcpip}\Parameters", "Server")[1].decode("utf-16-le") == "sql-prod1\0"
    assert repaired.get(rf"{tcpip}\Parameters", "Hostname") is None
    assert [(it.name, it.value_name) for it in plan.leftovers] == [("Blob", "sql")]
    assert any("Hostname" in warning for warning in plan.warnings)


def test_a_components_donor_with_other_packages_is_refused():
    key = r"COMPONENTS\DerivedData"
    donor = Disk().set(rf"{PACKAGES}\Package_for_KB1", CurrentState=112)
    donor.hives["COMPONENTS"] = Hive.create()
    donor.set(rf"{key}\Components", Count=1)
    patched = donor.copy().set(rf"{PACKAGES}\Package_for_KB2", CurrentState=112)
    damage, _ = damaged(patched, ("list_pointer", key), path=key)

    refused = repair(damage, donor).plan

    assert "installed packages differ (PACKAGE_FOR_KB2)" in refused.obstacles[0].reason
    assert refused.operations == []
    assert repair(damage, patched).plan.obstacles == []


def test_a_donor_with_other_packages_is_refused_when_a_repair_above_them_would_restore_them():
    donor = Disk().set(rf"{PACKAGES}\Package_for_KB1", CurrentState=112)
    patched = donor.copy().set(rf"{PACKAGES}\Package_for_KB2", CurrentState=112)
    patched.write(r"\Windows\servicing\Packages\Package_for_KB2.mum", b"<assembly/>")
    damage, _ = damaged(patched, ("list_pointer", CURRENT_VERSION), path=CURRENT_VERSION)

    (obstacle,) = repair(damage, donor).plan.obstacles

    assert "installed packages differ (PACKAGE_FOR_KB2)" in obstacle.reason
    assert repair(damage, patched).plan.obstacles == []


def test_a_damaged_donor_or_one_without_the_key_is_refused():
    damage, _ = damaged(sound(), ("list_pointer", APP))
    spoilt = sound()
    inject(spoilt.hives["SOFTWARE"], "data_pointer", r"\Vendor\App\B")

    assert "does not have it" in repair(damage, Disk()).plan.obstacles[0].reason
    assert "damaged here too" in repair(damage, spoilt).plan.obstacles[0].reason


def test_a_file_comes_back_rewritten_with_its_permissions_and_its_missing_folder():
    ini = r"\Program Files\App\app.ini"
    target = Disk()
    donor = target.copy().write(ini, b"server=sql-test1\r\n", security=PRIVATE)
    for disk in (target, target.copy().write(ini, bytes(18))):
        image = disk.image()
        damage = Damage("zeroed_file", Address(VOLUME, ini), image, image)

        repaired = disk.applied(repair(damage, donor, values=TEST).plan)

        assert (repaired.read(ini), repaired.file(ini).security) == (
            b"server=sql-prod1\r\n",
            PRIVATE,
        )


def test_a_file_that_is_not_the_last_sound_one_counts_as_a_loss():
    dll = r"\Program Files\App\app.dll"
    last = Disk().write(dll, b"MZ 2.0")
    image = last.copy().write(dll, b"\0\0").image()
    damage = Damage("bad_header", Address(VOLUME, dll), image, image, last_sound=last.image())

    assert repair(damage, last).effects.loses == []
    assert places(repair(damage, last.copy().write(dll, b"MZ 1.0")).effects.loses) == {dll}


def test_only_the_same_machine_may_give_a_whole_hive():
    disk, file = sound(), r"\Windows\System32\config\SOFTWARE"
    disk.write(file, disk.hives["SOFTWARE"].flush()).write(f"{file}.LOG1", b"stale")
    disk.file(file).sha256 = ""
    damage = replace(damaged(disk, path="SOFTWARE")[0], needs_replacing=True)
    image = disk.image()
    disk.store.add(image.hives["SOFTWARE"].read())

    plan = plan_repair(Offer(damage, Donor(image, PROD, True)), Extent.DAMAGE, PROD).plan

    assert [(it.address.path, bool(it.after)) for it in plan.operations] == [
        (f"{file}.LOG1", False),
        (file, True),
    ]
    assert "identity" in repair(damage, disk, values=TEST).plan.obstacles[0].reason


def test_a_finding_finds_a_key_whose_name_cannot_be_printed():
    image = Disk().set("SOFTWARE\\Odd\0\ud800\\Sub").image()

    assert address_of("SOFTWARE\\Odd\ufffd\ufffd\\Sub", image).path == "\\Odd\0\ud800\\Sub"
