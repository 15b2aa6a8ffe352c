import json

from lab.regf import damage
from portal.scans.facts import facts
from portal.scans.image import scan_image
from tests.changes.images import CURRENT_VERSION, SERVICES, WINDOWS_NT, Disk


def found(disk):
    findings = scan_image(disk.image())
    return [(it.kind, it.severity, it.path) for it in findings if it.severity != "note"]


def test_a_sound_image_has_no_findings():
    assert scan_image(Disk().image()) == []


def test_damage_is_named_with_its_hive_and_what_windows_would_do():
    disk = Disk().set(rf"{SERVICES}\A")
    damage.inject(disk.hives["SYSTEM"], "list_pointer", r"ControlSet001\Services")
    assert found(disk) == [("bad_subkey_list", "error", r"SYSTEM\ControlSet001\Services")]
    assert "Windows drops" in scan_image(disk.image())[-1].message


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
