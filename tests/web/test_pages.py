import html
import re

from playwright.sync_api import expect

from tests.support.browser import photograph, press
from tests.support.site import TEST_SQL

APP = r"SOFTWARE\Vendor\App"
MARKUP = "<script>alert(1)</script>"
SECRET = "correct-horse-battery"


def test_a_wrong_password_says_so_and_ten_lock_the_name_out(site):
    site.admin.post("/users", username="forgetful", role="viewer", password=site.portal.password)
    visitor = site.portal.visitor()
    assert visitor.get("/jobs").url.endswith("/sign-in?next=/jobs")
    replies = [visitor.post("/sign-in", username="forgetful", password="no") for _ in range(10)]
    assert "Wrong name or password. Try again" in replies[0].text
    right = visitor.post("/sign-in", username="forgetful", password=site.portal.password)
    assert (right.status_code, "Wait 15 minutes" in right.text) == (429, True)


def test_pages_refuse_by_role_and_explain_bad_input(site):
    viewer, operator = site.portal.visitor("viewer"), site.portal.visitor("operator")
    for reply, status, words in [
        (operator.get("/settings"), 403, "admin role"),
        (operator.post("/settings/users/new"), 403, "admin role"),
        (operator.post("/compare", before="x"), 422, "Choose it"),
        (viewer.get("/versions/0"), 404, "no version"),
        (viewer.get("/audit?q=%00"), 422, "NUL"),
        (viewer.get("/jobs?after=-1"), 422, "Choose it"),
        (viewer.get("/nowhere"), 404, "No such page"),
        (viewer.session.post(f"{viewer.url}/sign-out"), 403, "expired"),
    ]:
        assert (reply.status_code, words in reply.text) == (status, True), reply.url


def test_every_page_of_a_lineage_opens_and_shows_image_text_as_text_and_no_secret(site):
    def edit(windows):
        windows.set(rf"SOFTWARE\Vendor\{MARKUP}", {MARKUP: MARKUP, "\ud800": 1, "Password": SECRET})
        windows.write(r"\Program Files\App\app.ini", f"{MARKUP}\npassword={SECRET}\n")

    lineage = site.new_lineage()
    lineage.plan_of(lineage.change_set(edit, title=MARKUP))
    visitor = site.portal.visitor("admin")
    everywhere = [
        "/",
        "/promotions",
        "/health",
        "/audit",
        "/jobs",
        "/servers",
        "/settings",
        "/account",
    ]
    seen, pending, showing = set(everywhere), [f"/lineages/{lineage.id}"], 0
    assert [visitor.get(path).status_code for path in everywhere] == [200] * len(everywhere)
    while pending:
        reply = visitor.get(path := pending.pop())
        assert (reply.status_code, MARKUP in reply.text, SECRET in reply.text) == (
            200,
            False,
            False,
        ), path
        showing += html.escape(MARKUP) in reply.text
        links = set(re.findall(r'<a [^>]*href="(/[^"]*)"', reply.text)) - seen
        seen |= links
        pending += map(html.unescape, links)
    assert showing > 8


def test_an_operator_picks_part_of_a_long_list_and_resolves_a_conflict(site, browser):
    def edit(windows):
        windows.set(APP, {"Level": "from test", "Unwanted": 1})
        windows.set(r"SOFTWARE\Other\Tool", {f"Item{n:03}": n for n in range(250)})
        windows.write(r"\Program Files\App\db.dll", b"MZ\0\0" + TEST_SQL.encode())

    lineage = site.new_lineage(
        lambda windows: windows.set(APP, {"Level": "base"}),
        lambda windows: windows.set(APP, {"Level": "from prod"}),
    )
    lineage.console_version(lineage.test, edit)
    page = browser.sign_in(site.portal, "operator", color_scheme="dark")
    page.get_by_role("link", name=lineage.name, exact=True).click()
    press(page, "Compare")
    total = int(page.locator("#picked").filter(has_text=re.compile(r"\d")).inner_text())
    press(page, "Pick none")
    press(page, "Plan")
    expect(page.locator("#alerts")).to_contain_text("nothing to carry")
    press(page, "Pick all")
    press(page, "Show more")
    for name in ("Unwanted", "Item150"):
        page.get_by_role("checkbox", name=name).uncheck()
    expect(page.locator("#picked")).to_have_text(str(total - 2))
    press(page, "Plan")

    expect(page.locator("#conflicts")).to_contain_text("from prod")
    expect(page.locator("#leftovers")).to_contain_text("db.dll")
    photograph(page, "conflict")
    page.get_by_label("Theirs").check()
    press(page, "Resolve and plan again")
    expect(page.locator("[data-gate=conflicts]")).to_contain_text("passed")
    (promotion,) = site.viewer.all("/promotions", vdisk=lineage.prod.id)
    names = {it["name"] for it in site.viewer.all(f"/promotions/{promotion['id']}/operations")}
    assert names == {None, "Level", *(f"Item{n:03}" for n in range(250) if n != 150)}
