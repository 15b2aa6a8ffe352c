import json

import pytest

from lab.regf import damage
from lab.security import descriptor
from portal.scans.facts import facts
from tests.changes.images import CURRENT_VERSION, SERVICES, WINDOWS_NT, Disk
from tests.scans.scanning import alarms, scanned


def found(disk):
    return alarms(scanned(disk))


def test_a_sound_image_has_no_findings():
    assert scanned(Disk()).findings == {}


def test_damage_is_named_with_its_hive_and_what_windows_would_do():
    disk = Disk().set(rf"{SERVICES}\A")
    damage.inject(disk.hives["SYSTEM"], "list_pointer", r"ControlSet001\Services")
    assert found(disk) == [("bad_subkey_list", "error", r"SYSTEM\ControlSet001\Services")]
    assert any("Windows drops" in it.message for it in scanned(disk).findings.values())


def test_missing_and_false_hives_and_unreadable_files_are_findings():
    disk = Disk().write(r"\Windows\win.ini", b"", error=1392)
    disk.hives = {"SYSTEM": b"no hive"}
    assert found(disk) == [
        ("missing_hive", "error", "SOFTWARE"),
        ("not_a_hive", "error", "SYSTEM"),
        ("unreadable_file", "warning", r"\Windows\win.ini"),
    ]


def test_an_image_without_an_active_control_set_cannot_start():
    disk = Disk().set(r"SYSTEM\Select", Current=3)
    assert found(disk) == [("no_control_set", "error", r"SYSTEM\Select")]


def test_facts_come_from_the_registry():
    disk = Disk().set(WINDOWS_NT, ProductName="Windows 10", CurrentBuildNumber="19045", UBR=7)
    vda = {"DisplayName": "Citrix Virtual Delivery Agent", "DisplayVersion": "2203"}
    disk.set(rf"{CURRENT_VERSION}\Uninstall\A", vda)
    wow = CURRENT_VERSION.replace("SOFTWARE", r"SOFTWARE\Wow6432Node")
    disk.set(rf"{wow}\Uninstall\B", DisplayName="Provisioning Target Device", DisplayVersion="7")
    disk.set(r"SOFTWARE\Microsoft\Internet Explorer", Version="9.11", svcVersion="11.0")
    disk.set(r"SOFTWARE\Microsoft\AppV\Client", Version="5.1")
    disk.set(r"SOFTWARE\Login Consultants\BISF", LIC_BISF_PersState="Finished")
    disk.write(r"\Windows\WinSxS\pending.xml", b"")
    image = disk.image()
    assert json.loads(json.dumps(facts(image))) == {
        "os": "Windows 10",
        "build": "19045.7",
        "architecture": "",
        "vda": "2203",
        "pvs_target": "7",
        "ie": "11.0",
        "app_v": "5.1",
        "sealed": False,
        "pending_servicing": True,
        "programs": [
            {"name": "Citrix Virtual Delivery Agent", "version": "2203"},
            {"name": "Provisioning Target Device", "version": "7"},
        ],
        "hive_sizes": {name: hive.size for name, hive in image.hives.items()},
    }


def test_a_broken_image_still_has_facts():
    disk = Disk()
    disk.hives["SOFTWARE"] = b"no hive"
    assert facts(disk.image()).items() >= {("os", ""), ("sealed", None)}


@pytest.mark.parametrize(
    ("dacl", "is_locked"),
    [
        ("(A;CI;KR;;;BU)", True),
        ("(D;;KA;;;SY)(A;CI;KA;;;SY)", True),
        ("(D;;KR;;;WD)(A;CI;KA;;;BA)", True),
        ("(A;CIIO;KA;;;SY)(A;;KA;;;BU)", True),
        ("(A;CI;KR;;;SY)", False),
        ("(A;;GA;;;BA)", False),
        ("(A;;KA;;;SY)(D;;KA;;;WD)", False),
    ],
)
def test_locking_system_out_is_reported_once_and_until_it_is_undone(dacl, is_locked):
    key = r"SOFTWARE\Vendor\App"
    good = Disk().set(rf"{key}\Sub").set(r"SOFTWARE\Vendor\Other")
    bad = good.copy()
    for path in (key, rf"{key}\Sub"):
        bad.key(path).security = descriptor(f"O:BAG:SYD:P{dacl}")
    expected = [("locked_out", "error", key)] if is_locked else []
    assert alarms(scanned(good, bad)) == alarms(scanned(good, bad, bad)) == expected
    assert alarms(scanned(good, bad, good)) == []
    assert alarms(scanned(Disk(), bad, bad)) == []  # made that way


def test_a_hive_that_doubles_is_reported_until_it_shrinks():
    small = Disk()
    large = small.copy()
    large.hives["SOFTWARE"] = small.hives["SOFTWARE"].flush() + bytes(17 * 2**20)
    expected = [("hive_growth", "warning", "SOFTWARE")]
    assert alarms(scanned(small, large)) == alarms(scanned(small, large, large)) == expected
    assert alarms(scanned(small, large, small)) == alarms(scanned(large, large)) == []


def test_a_hive_that_disappears_stays_reported():
    whole, bare = Disk(), Disk()
    whole.hives["COMPONENTS"] = whole.hives["SOFTWARE"]
    assert alarms(scanned(whole, bare, bare)) == [("missing_hive", "error", "COMPONENTS")]


def test_real_hives_raise_no_alarm_from_one_version_to_the_next(real_hive):
    before, after = Disk(), Disk()
    before.hives["NTUSER"], after.hives["NTUSER"] = (real_hive(f"pair/NTUSER_{n}") for n in "AB")
    before.hives["DRIVERS"] = after.hives["DRIVERS"] = real_hive("real/SYSTEM_WIN10")
    assert alarms(scanned(before, after)) == []
