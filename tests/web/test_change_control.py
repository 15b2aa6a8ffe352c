from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.browser import photograph, press
from tests.support.site import TEST_SQL

APP = r"SOFTWARE\Vendor\App"
ZONE = "Asia/Kolkata"


def test_an_emergency_is_released_reviewed_and_rolled_back_in_a_browser(site, browser):
    lineage = site.new_lineage()
    site.admin.do(f"/vdisks/{lineage.prod.id}/versions")
    version = f"/versions/{lineage.prod.versions()[1]['id']}"
    with lineage.prod.editing(1) as windows:
        windows.set(APP, {"Reports": TEST_SQL})
    site.operator.do(f"{version}/capture")
    tonight = datetime.now(UTC).replace(second=0, microsecond=0) + timedelta(hours=3)
    typed = f"{tonight.astimezone(ZoneInfo(ZONE)):%Y-%m-%dT%H:%M}"

    approver = browser.sign_in(site.portal, "approver", timezone_id=ZONE)
    approver.goto(version)
    photograph(approver, "version-by-hand")
    approver.get_by_label("Reason").fill("Reports do come from test")
    press(approver, "Waive")
    expect(approver.locator("#leftovers")).to_contain_text("waived")
    with lineage.prod.editing(1) as windows:
        windows.set(APP, {"Slipped in": 1})
    site.operator.do(f"{version}/capture")
    approver.get_by_role("button", name="Release to Production").click()
    expect(approver.locator("#alerts")).to_contain_text("since you looked")
    approver.reload()
    approver.get_by_label("now, or at").fill(typed)
    press(approver, "Release to Production")
    expect(approver.get_by_text("is scheduled for").locator("time")).to_have_attribute(
        "datetime", tonight.isoformat()
    )
    photograph(approver, "version-scheduled")
    press(approver, "Cancel the release")
    expect(approver.locator("h1")).to_contain_text("cancelled")

    admin = browser.sign_in(site.portal, "admin")
    admin.goto(version)
    admin.get_by_text("No second person").click()
    admin.get_by_label("Why can it not wait?").fill("Logons fail")
    press(admin, "Release as an emergency")
    expect(admin.locator("h1")).to_contain_text("succeeded")

    approver.goto(version)
    photograph(approver, "version-flagged")
    press(approver, "Mark as reviewed")
    expect(approver.get_by_label("Flagged release")).to_contain_text("approver reviewed it")
    press(approver, f"Plan its changes for {lineage.test.name}")
    expect(approver.locator("#state")).to_have_text("planned")
    approver.get_by_label("Window opens").fill(typed)
    approver.get_by_label("Window closes").fill("2099-01-01T05:30")
    press(approver, "Save")
    expect(approver.locator("main")).to_contain_text("to 1 Jan 2099, 00:00 UTC")
    expect(approver.get_by_label("Window opens")).to_have_value(typed)
    approver.get_by_label("Comment").fill("Needed in test too")
    press(approver, "Comment")
    expect(approver.get_by_role("cell", name="Needed in test too")).to_be_visible()
    photograph(approver, "promotion-terms")

    approver.goto(version)
    press(approver, "Roll back")
    expect(approver.locator("h1")).to_contain_text("succeeded")
    assert lineage.prod.versions()[0]["is_override"]
