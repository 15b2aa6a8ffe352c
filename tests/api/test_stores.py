import os
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.browser import photograph, press
from tests.support.copying import assignments, store_files, vdisk_named
from tests.support.site import Disk, text

APP = r"SOFTWARE\Vendor\App"


@pytest.fixture
def stalled(site):
    """Nothing replicates by itself."""
    site.lab.set_replication_lag(None)


def store_of(site, lineage):
    return next(it["id"] for it in site.viewer.all("/stores") if it["farm"] == lineage.farm)


def test_replication_brings_missing_files_and_spares_newer_ones_and_those_in_use(
    site, stalled, browser
):
    lineage = site.new_lineage()
    lab, farm, disk, other = site.lab, lineage.name, lineage.test, f"{lineage.name}B".upper()
    store, replicate = f"/stores/{store_of(site, lineage)}", f"/vdisks/{disk.id}/replicate"

    def state_of_v1():
        (row,) = (it for it in site.viewer.get(store)["vdisks"] if it["id"] == disk.id)
        return row["versions"][1]["replicas"][other]

    lab.add_device(farm, f"{farm}-bench", "Bench", "maintenance", disk.name)
    site.operator.do(f"/vdisks/{disk.id}/versions")
    assert state_of_v1() == "missing"
    assert "off" in site.operator.refused(409, replicate)["detail"]
    site.operator.refused(403, f"{store}/replication", is_on=True)
    page = browser.sign_in(site.portal, "admin")
    page.goto("/stores")
    card = page.locator(f"#store-{store_of(site, lineage)}")
    press(card, "Turn replication on")
    expect(card.get_by_text("replication by the portal is on")).to_be_visible()
    site.viewer.refused(403, replicate)

    lab.boot(f"{farm}-bench", 1)
    assert "is being written" in site.operator.fails(replicate)
    lab.shut_down(f"{farm}-bench")
    file = lab.server_folder(other) / "Stores/Images" / f"{disk.name}.1.avhdx"
    file.write_text("newer")
    os.utime(file, (time.time() + 60,) * 2)
    assert "is newer there" in site.operator.fails(replicate)
    assert file.read_text() == "newer"
    os.utime(file, (0, 0))

    card.get_by_role("link", name=disk.name).click()
    photograph(page, "store-vdisk")
    press(page, "Replicate now")
    expect(page.get_by_role("heading", name=f"Replicate {disk.name}").first).to_be_visible()
    lineage.settle()
    assert state_of_v1() == "current"
    assert store_files(lab, other) == store_files(lab, lineage.server)

    # A release makes the other server's file stale again, and replicates rather than waits.
    site.operator.do(f"/versions/{disk.versions()[1]['id']}/release", access="test")
    assert state_of_v1() == "current"
    assert [it["action"] for it in lineage.events()].count("version.replicated") == 2

    with lab.console(disk.name) as chain:
        chain.note_write(chain.find(1))
    lab.boot(f"{farm}-bench", 1)
    held = file.read_text()
    assert "may be in use" in site.operator.fails(replicate)
    assert file.read_text() == held


def test_stores_warn_of_long_chains_low_space_stale_locks_and_old_versions(site, browser):
    lab, farm = site.lab, site.new_farm()
    name, disk, now = farm["name"], f"{farm['name']}-old", datetime.now(UTC)
    lab.add_vdisk(name, "Images", disk, now)
    lab.add_device(name, f"{name}-1", "Desks", "production", disk, running_version=0)
    farm_id = site.admin.do("/farms", **farm | {"allows_changes": False})

    def store():
        return next(it for it in site.viewer.all("/stores") if it["farm"] == farm_id)

    assert store()["warnings"] == []
    for _ in range(5):
        lab.add_version(disk, now, "", "production")
    lab.set_free_space(name, "Images", 2000)
    with lab.edit() as state:
        state.vdisks[disk].stale_locks.append("CRASHED")
    site.operator.do(f"/farms/{farm_id}/sync")
    site.viewer.refused(403, f"/farms/{farm_id}/check-stores")
    site.operator.do(f"/farms/{farm_id}/check-stores")

    warnings = {it["kind"]: it["text"] for it in store()["warnings"]}
    assert "6 files" in warnings["long_chain"]
    assert "2,000 MB" in warnings["low_space"]
    assert "locked by CRASHED," in warnings["stale_lock"]
    assert "1 device still runs" in warnings["old_version"]
    assert list(store()["free_mb"].values()) == [2000, 2000]
    site.admin.post(f"/stores/{store()['id']}/replication", is_on=True)
    refusal = site.operator.refused(409, f"/vdisks/{vdisk_named(site, disk)['id']}/replicate")
    assert "read-only" in refusal["detail"]

    page = browser.sign_in(site.portal, "operator")
    page.get_by_role("link", name="warnings about stores").click()
    expect(page.get_by_text(warnings["stale_lock"])).to_be_visible()
    photograph(page, "stores")


def test_a_branch_is_a_proven_copy_and_no_assignment_gets_around_a_gate(site, browser):
    lineage = site.new_lineage(prod=lambda windows: windows.set(APP, {"Made": "in prod"}))
    lab, farm, prod, name = site.lab, lineage.name, lineage.prod, f"{lineage.name}-kiosk"
    for device, collection in (("1", "Kiosks"), ("2", "Kiosks"), ("3", "Desks")):
        lab.add_device(farm, f"{farm}-{device}", collection, "production", prod.name)
    with lab.console(prod.name) as chain:
        chain.release(chain.new_version(), "test")
    lineage.sync()
    released, unreleased = (it["id"] for it in prod.versions().values())

    request = {"lineage": f"Kiosk of {farm}", "name": name}
    site.approver.refused(403, f"/versions/{released}/branch", **request)
    refusal = site.admin.refused(409, f"/versions/{unreleased}/branch", **request)
    assert "not in production" in refusal["detail"]
    site.admin.refused(409, f"/versions/{released}/branch", **request | {"lineage": farm})
    lab.fault("New-PvsDiskLocator", code=32, server=lineage.server)
    assert "PVS error 32" in site.admin.fails(f"/versions/{released}/branch", **request)
    assert not [it for it in store_files(lab, lineage.server) if name in it or "portal" in it]

    page = browser.sign_in(site.portal, "admin")
    page.goto(f"/versions/{released}")
    page.get_by_text("Branch a new lineage").click()
    page.get_by_label("Name of the lineage").fill(request["lineage"])
    page.get_by_label("Name of the vDisk").fill(name)
    photograph(page, "branch")
    press(page, "Branch")
    page.wait_for_url("**/jobs/*")
    assert site.admin.wait(page.url.rpartition("/")[2])["error"] == ""
    (branch,) = (it for it in site.viewer.all("/lineages") if it["name"] == request["lineage"])
    (vdisk,) = branch["vdisks"]
    copy = Disk(site, name)
    copy.id = vdisk["id"]
    assert (branch["branched_from"], vdisk["environment"]) == (released, "prod")
    assert copy.versions()[0]["parent"] == released
    assert text(copy.registry(0)["Vendor\\App"]["Made"]) == "in prod"
    lineage.sync()

    assign = f"/vdisks/{copy.id}/assign"
    refusal = site.approver.refused(409, f"/vdisks/{lineage.test.id}/assign", collection="Kiosks")
    assert "with a promotion" in refusal["detail"]
    site.operator.refused(403, assign, collection="Kiosks")
    site.approver.refused(422, assign, collection="No such")
    page.goto(f"/stores/vdisks/{copy.id}")
    press(page, "Assign to Kiosks")
    page.wait_for_url("**/jobs/*")
    assert site.admin.wait(page.url.rpartition("/")[2])["error"] == ""
    assert assignments(lab, farm) == {"1": [name], "2": [name], "3": [prod.name]}
    assert lab.boot(f"{farm}-1") == 0
    assert {"lineage.branched", "devices.assigned"} <= {it["action"] for it in lineage.events()}
