import pytest
from playwright.sync_api import expect

from lab.farm.errors import PvsRefusal
from lab.site.windows import boot_and_seal
from lab.site.windows.installing import add_package
from tests.support.browser import photograph, press
from tests.support.copying import TwoFarms, assignments, store_files, vdisk_named
from tests.support.site import PROD_SQL, TEST_SQL, Disk, text, unmet

APP = r"SOFTWARE\Vendor\App"
MEMORY = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
PADDING = "# too large for a capture to keep\n" * 40_000


def in_test(windows):
    windows.set(APP, {"Server": TEST_SQL, "Level": 2, "Debug": "on"})
    windows.set(rf"{APP}\Pools\{TEST_SQL}", {"Size": 4})
    windows.write(r"\Program Files\App\big.config", f"{PADDING}server={TEST_SQL}\n")
    windows.write(
        r"\Program Files\App\signed.ps1", f"'{TEST_SQL}'\n# SIG # Begin signature block\n"
    )
    add_package(windows, "Package_for_RollupFix", "17763.3000.1.9", [])
    boot_and_seal(windows, "TESTER")


def in_prod(windows):
    windows.set(APP, {"Server": PROD_SQL, "Level": 1, "Hotfix": "only in prod"})
    windows.set(MEMORY, {"FeatureSettingsOverride": 72})
    boot_and_seal(windows, "PRODUCER")


def test_a_whole_version_is_copied_rewritten_piloted_released_and_rolled_back(site, browser):
    lineage = TwoFarms(site, in_test, in_prod)
    lab, farm, old, name = site.lab, lineage.name, lineage.prod.name, f"{lineage.name}-next"
    with lab.edit() as state:
        lab.add_device(farm, f"{farm}-pilot", "Pilots", "test", old)
        lab.add_device(farm, f"{farm}-1", "Desks", "production", old, running_version=0)
        lab.add_device(farm, f"{farm}-2", "Kiosks", "production", old)
        state.vdisks[old].disk_settings |= {"LicenseMode": 2, "AdPasswordEnabled": True}
        state.vdisks[old].locator_settings |= {"RebalanceEnabled": True, "SubnetAffinity": 1}
        state.vdisks[lineage.test.name].disk_settings["WriteCacheSize"] = 64
    lineage.sync()
    lineage.farm = lineage.farms[0]
    lineage.console_version(lineage.test, lambda windows: windows.set(APP, {"Since": "v1"}))
    lineage.farm = lineage.farms[1]
    before, untouched = assignments(lab, farm), lineage.test.fingerprint(1)
    request = {"version": lineage.test.versions()[1]["id"], "vdisk": lineage.prod.id}
    site.viewer.refused(403, "/copy-promotions", **request)
    site.operator.refused(422, "/copy-promotions", **request, name="..\\elsewhere")
    site.operator.refused(409, "/copy-promotions", **request, name=old.upper())
    backwards = {"version": lineage.prod.versions()[0]["id"], "vdisk": lineage.test.id}
    site.operator.refused(409, "/copy-promotions", **backwards)

    # The plan: what arrives, what is lost, and what cannot be rewritten.
    promotion = lineage.plan_copy(1, name=name)
    path, digest = promotion.path, promotion["digest"]

    def listed(effect):
        return site.viewer.all(f"{path}/copy/differences", effect=effect)

    assert {"Debug", "Since"} <= {it["name"] for it in listed("arrives")}
    replaced = {it["name"]: it["class"] for it in listed("replaced")}
    assert (replaced["Level"], replaced["ComputerName"]) == ("carry", "identity")
    assert "Server" not in replaced
    lost = {it["name"]: it["rule"] for it in listed("lost")}
    assert (lost["Hotfix"], lost["FeatureSettingsOverride"]) == ("", "Unattributed")
    identity = next(it["id"] for it in listed("replaced") if it["class"] == "identity")
    site.operator.refused(422, f"{path}/copy/carry", changes=[identity])

    page = browser.sign_in(site.portal, "operator")
    page.goto(path)
    photograph(page, "copy-planned")
    page.locator("#copy-lost").get_by_role("link").click()
    page.get_by_label("Hotfix").check()
    photograph(page, "copy-lost")
    press(page, "Carry the ticked changes")
    expect(page.get_by_text(f"1 change of {old} picked")).to_be_visible()
    assert promotion["digest"] != digest
    (leftover,) = promotion["leftovers"]
    assert leftover["path"].endswith("signed.ps1")
    refusal = site.approver.refused(409, f"{path}/approve", digest=promotion["digest"])
    assert unmet(refusal) == {"leftovers"}
    site.approver.post(f"{path}/waive", leftover=leftover["id"], reason="It is never run")
    promotion.approve()

    # A copy that fails leaves nothing behind.
    lab.fault("Set-PvsDisk", code=96, server=lineage.server)
    assert "PVS error 96" in site.operator.fails(f"{path}/apply")
    assert name not in lab.read().vdisks
    assert store_files(lab, lineage.server) == [f"{old}.pvp", f"{old}.vhdx"]

    promotion.apply()
    copy, made = Disk(site, name), lab.read().vdisks[name]
    copy.id = vdisk_named(site, name)["id"]
    software, folder = copy.registry(1), copy.file(1, "Program Files/App")
    app = software["Vendor\\App"]
    assert [text(app[it]) for it in ("Server", "Hotfix", "Since")] == [
        PROD_SQL,
        "only in prod",
        "v1",
    ]
    pools = {key: list(values) for key, values in software.items() if "\\Pools\\" in key}
    assert pools == {f"Vendor\\App\\Pools\\{PROD_SQL}": ["Size"]}
    assert (folder / "big.config").read_text() == f"{PADDING}server={PROD_SQL}\n"
    assert lineage.test.fingerprint(1) == untouched
    assert copy.versions()[0]["parent"] == request["version"]
    model = lab.read().vdisks[old]
    assert made.disk_settings == model.disk_settings
    assert made.locator_settings == model.locator_settings | {"Enabled": False}

    # Until its release, no device gets it.
    assert (
        "release"
        in site.approver.refused(409, f"/vdisks/{copy.id}/assign", collection="Desks")["detail"]
    )
    with pytest.raises(PvsRefusal), lab.console(name) as chain:
        chain.boot(chain.state.devices[f"{farm}-2"], None)
    pilot = site.viewer.get(f"{path}/copy")["pilot"]
    assert "test first" in site.approver.refused(409, f"{path}/copy/assign", pilot=pilot)["detail"]
    site.approver.refused(409, f"{path}/copy/assign")
    assert assignments(lab, farm) == before

    site.approver.do(f"{path}/release", access="test")
    assert assignments(lab, farm) == before | {"pilot": [name]}
    lab.boot(f"{farm}-pilot", 1)
    lineage.sync()
    assert "Shut those down" in site.operator.fails(f"{path}/discard")

    # A release that is cut short can be finished.
    lab.fault("Add-PvsDiskLocatorToDevice", code=32, server=lineage.server)
    assert "PVS error 32" in site.approver.fails(f"{path}/release", access="production")
    page = browser.sign_in(site.portal, "approver")
    page.goto(path)
    photograph(page, "copy-cut-short")
    press(page, "Assign the collections")
    expect(page.get_by_text(f"Made {name} the current vDisk")).to_be_visible()
    lineage.settle()
    assert assignments(lab, farm) == {device: [name] for device in before}
    assert lab.boot(f"{farm}-2") == 1
    assert site.viewer.get(f"{path}/copy")["is_current"]
    page.goto(f"/lineages/{lineage.id}")
    photograph(page, "copy-lineage")
    base = copy.versions()[0]["id"]
    refusal = site.admin.refused(409, f"/versions/{base}/branch", lineage="Raw", name="raw")
    assert "before rewriting" in refusal["detail"]

    lab.add_device(farm, f"{farm}-3", "Desks", "production", name)
    site.approver.do(f"{path}/rollback")
    assert assignments(lab, farm) == before | {"3": [old]}
    assert (promotion["state"], lab.read().vdisks[name].override) == ("rolled_back", None)
    assert not site.viewer.get(f"{path}/copy")["is_current"]
    actions = {event["action"] for event in lineage.events()}
    assert {"vdisk.copied", "promotion.carried", "devices.assigned", "devices.restored"} <= actions
    page.goto(path)
    photograph(page, "copy-rolled-back")
    steps = {it["name"]: it["refusal"] for it in site.viewer.all(f"/versions/{base}/steps")}
    assert "before rewriting" in steps["override"]

    page.goto(f"/versions/{request['version']}")
    page.get_by_text("Promote it as a whole copy").click()
    press(page, "Plan the copy")
    expect(page.locator("#copy")).to_contain_text(f"in place of {old}")
    lineage.assert_nothing_left_on_the_server()


def test_a_copy_overwrites_nothing_loses_nothing_unseen_and_is_discarded_whole(site):
    lineage = site.new_lineage(lambda windows: boot_and_seal(windows, "BOTH"))
    lab, farm, old = site.lab, lineage.name, lineage.prod.name
    lab.add_device(farm, f"{farm}-bench", "Bench", "maintenance", old)
    lineage.sync()
    promotion = TwoFarms.plan_copy(lineage, 0).approve()
    path, name = promotion.path, f"{old}-p{promotion.id}"

    stranger = lab.server_folder(lineage.server) / "Stores/Images" / f"{name}.vhdx"
    stranger.parent.mkdir(parents=True, exist_ok=True)
    stranger.write_text("someone's work")
    assert "nothing is overwritten" in site.operator.fails(f"{path}/apply")
    assert stranger.read_text() == "someone's work"
    stranger.unlink()

    promotion.apply()
    (bench,) = site.viewer.get(f"{path}/copy")["pilots"]
    site.operator.refused(403, f"{path}/copy/assign", pilot=bench["id"])
    site.approver.do(f"{path}/copy/assign", pilot=bench["id"])
    assert assignments(lab, farm) == {"bench": [name]}
    lineage.console_version(lineage.prod, lambda windows: windows.set(APP, {"Hotfix": "late"}))
    assert "replaces" in unmet(site.approver.refused(409, f"{path}/release", access="production"))

    site.operator.do(f"{path}/discard")
    assert (promotion["state"], assignments(lab, farm)) == ("discarded", {"bench": [old]})
    assert (name in lab.read().vdisks, vdisk_named(site, name)) == (False, None)
    for server in (lineage.server, f"{farm}B".upper()):
        assert not [file for file in store_files(lab, server) if name in file or "portal" in file]
    assert {it["actor"] for it in lineage.events() if it["action"] == "version.deleted"} == {
        "operator"
    }
    lineage.assert_nothing_left_on_the_server()
