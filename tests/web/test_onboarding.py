import json
from datetime import UTC, datetime

from playwright.sync_api import expect

from lab.site.windows import make_windows
from tests.support.browser import photograph, press
from tests.support.portal import Portal
from tests.support.site import fingerprint


def test_an_admin_gets_from_an_empty_portal_to_an_overview_and_changes_nothing(
    site, browser, tmp_path
):
    fields, lab = site.new_farm(), site.lab
    name, servers = fields["name"], fields["server_addresses"]
    first, second = servers
    trees = []
    for vdisk in (f"Desktop{name}-Test", f"Desktop{name}-Prod"):
        trees.append(lab.add_vdisk(name, "Images", vdisk, datetime(2024, 3, 1, tzinfo=UTC)))
        make_windows(trees[-1], lab.sidecar(vdisk, 0))
        lab.add_device(name, f"{vdisk}-1", "Desktops", "production", vdisk, 0)
    before = [fingerprint(tree) for tree in trees]

    with Portal("serve", tmp_path) as portal:
        page = browser.sign_in(portal, "admin")
        page.get_by_role("link", name="Add a farm").click()
        for label in ("Name", "Address", "Username", "Password", "CA certificate"):
            page.get_by_label(label, exact=True).fill(fields[label.lower().replace(" ", "_")])
        photograph(page, "add-farm")
        press(page, "Save")
        expect(page.locator("#connection")).to_contain_text("2 servers, 2 vDisks and 2 devices")
        expect(page.get_by_role("heading", level=1)).to_contain_text("read-only")

        # The lab's servers differ by port alone, so their names do not lead to them.
        page.get_by_role("link", name="Connection and changes").click()
        page.get_by_label(f"Address of {second}").fill(servers[second])
        page.get_by_label("Password").fill(fields["password"])
        press(page, "Save")
        page.get_by_label(first).check()
        with page.expect_navigation():
            press(page, "Save")
        press(page, "Run the preflight")
        expect(page.locator("#preflight")).to_contain_text("its file is unchanged")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the report").click()
        report = json.loads(download.value.path().read_text())
        states = [[check["state"] for check in it["checks"]] for it in report["servers"]]
        assert states == [["passed"] * 8, ["passed"] * 6 + ["skipped"] * 2]
        press(page, "Run a trial capture")
        expect(page.locator("#trial")).to_contain_text("Passed:")
        photograph(page, "farm")

        page.get_by_role("link", name="See suggested lineages").click()
        photograph(page, "suggested")
        press(page, "Add these lineages")
        row = page.get_by_role("row").filter(has_text=f"Desktop{name}-Prod v0")
        expect(row.get_by_text("Build")).to_have_count(2)
        expect(row.get_by_text("1 of 1 device running")).to_have_count(2)
        photograph(page, "onboarded")
        page.close()

    assert [it for it in lab.events("change") if it.server in servers] == []
    assert [fingerprint(tree) for tree in trees] == before
    assert lab.mounts(first) == []


def test_a_version_is_described_and_deleted_from_its_page(site, browser):
    fields, lab = site.new_farm(), site.lab
    name = f"{fields['name']}-disk"
    lab.add_vdisk(fields["name"], "Images", name, datetime(2024, 3, 1, tzinfo=UTC))
    lab.add_version(name, datetime.now(UTC), "", "maintenance")
    site.admin.do("/farms", **fields)
    (vdisk,) = (it["id"] for it in site.admin.all("/vdisks") if it["name"] == name)
    path = f"/versions/{site.admin.all(f'/vdisks/{vdisk}/versions')[1]['id']}"
    page = browser.sign_in(site.portal, "approver")
    page.goto(path)
    page.get_by_label("Description").fill("A <b>mistake</b>")
    press(page, "Describe")
    expect(page.locator("#state")).to_have_text("succeeded")
    page.goto(path)
    expect(page.get_by_text("A <b>mistake</b>")).to_be_visible()
    page.get_by_text("Not possible now").click()
    photograph(page, "version-steps")
    page.get_by_role("link", name="Delete…").click()
    expect(page.get_by_text("This cannot be undone")).to_be_visible()
    photograph(page, "version-delete")
    press(page, "Delete")
    expect(page.locator("#state")).to_have_text("succeeded")
    assert lab.read().vdisks[name].highest.number == 0
    page.goto("/servers")
    photograph(page, "servers")
