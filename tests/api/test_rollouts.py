from playwright.sync_api import expect

from tests.support.browser import photograph, press
from tests.support.site import Promotion

APP = r"SOFTWARE\Vendor\App"
ENVIRONMENT = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"


def setting(**values):
    return lambda windows: windows.set(APP, values)


def built_for(architecture):
    return lambda windows: windows.set(ENVIRONMENT, {"PROCESSOR_ARCHITECTURE": architecture})


def test_two_change_sets_go_to_two_lineages_and_one_page_shows_who_has_them(own_site, browser):
    site = own_site
    home, other = site.new_lineage(built_for("AMD64")), site.new_lineage(built_for("x86"))
    first = home.change_set(setting(One=1), f"First of {home.name}")
    second = home.change_set(setting(Two=2), f"Second of {home.name}")

    def states():
        site.viewer.do(f"/change-sets/{first}/rollout")
        stands = {it["vdisk"]: it for it in site.viewer.all(f"/change-sets/{first}/rollout")}
        return [stands[lineage.prod.id]["state"] for lineage in (home, other)]

    asked = {"change_sets": [first, second], "vdisks": [home.prod.id, other.prod.id]}
    site.viewer.refused(403, "/rollouts", **asked)
    site.operator.refused(422, "/rollouts", **asked | {"vdisks": []})
    started = site.operator.post("/rollouts", **asked)["items"]
    assert {site.operator.wait(it["job"]["id"])["state"] for it in started} == {"succeeded"}
    here, there = (Promotion(site, it["id"]) for it in started)
    assert here["warnings"] == []
    assert "made on AMD64, and this is x86" in there["warnings"][0]
    assert states() == ["lacks", "lacks"]

    here.approve().apply().release()
    assert sorted(home.prod.registry(1)["Vendor\\App"]) == ["One", "Two"]
    other.console_version(other.prod, setting(One=1))
    assert states() == ["has", "has"]

    home.console_version(home.prod, lambda windows: windows.delete_value(APP, "One"))
    page = browser.sign_in(site.portal, "operator")
    page.goto("/change-sets")
    photograph(page, "change-sets")
    page.get_by_role("row", name=f"First of {home.name}").get_by_text("rollout").click()
    expect(page.get_by_role("row", name=home.prod.name)).to_contain_text("lost")
    page.get_by_role("checkbox", name=home.prod.name).check()
    photograph(page, "rollout")
    press(page, "Plan for the ticked images")
    expect(page.locator("#operations")).to_contain_text("One")
