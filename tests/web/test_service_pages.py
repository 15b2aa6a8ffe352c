from playwright.sync_api import expect

from lab.farm.domain import DEFAULT_SDDL
from tests.support.browser import photograph, press
from tests.support.services import SOAP, STREAM, ServiceFarm


def test_an_admin_grants_retries_undoes_accepts_drift_and_stops_in_a_browser(site, browser):
    farm = ServiceFarm(site)
    a, b = farm.servers
    original = farm.permissions()
    page = browser.sign_in(site.portal, "admin")
    state, card = page.locator("#state"), page.get_by_role("region", name=b)
    page.goto("/servers")
    page.get_by_role("link", name="Service rights").click()
    page.get_by_role("link", name=farm.name, exact=True).click()
    expect(card).to_contain_text("have not been read yet")
    services = page.url
    press(page, "Read now")
    expect(card).to_contain_text(f"uncovered {a}$")
    expect(card.get_by_role("row", name="Administrators").first).to_contain_text("full control")

    site.lab.set_up(b, False)
    page.get_by_role("link", name="Grant or revoke").click()
    page.get_by_label("Account or group").fill(farm.group)
    photograph(page, "service-rights-form")
    press(page, "Preview")
    expect(state).to_have_text("previewed")
    photograph(page, "service-rights-preview")
    press(page, "Apply")
    expect(state).to_have_text("incomplete")
    photograph(page, "service-rights-report")
    site.lab.set_up(b, True)
    press(page, "Retry where it failed")
    expect(state).to_have_text("applied")
    change = page.url
    page.goto(services)
    expect(card).to_contain_text(f"Reboot {b}")
    photograph(page, "service-rights-granted")
    page.goto(change)
    press(page, "Undo")
    expect(state).to_have_text("undone")
    assert farm.permissions() == original

    farm.set_descriptor(b, SOAP, DEFAULT_SDDL.replace("D:", "D:(A;;WD;;;AU)"))
    page.goto(services)
    card.get_by_role("button", name="Stop").click()
    expect(state).to_have_text("succeeded")
    assert farm.domain.machine(b).services[STREAM].state == "Stopped"
    page.goto("/")
    photograph(page, "service-rights-alert")
    page.locator(".alert", has_text=f"{b} have drifted").get_by_role("link").click()
    expect(card).to_contain_text("can take it over")
    photograph(page, "service-rights-drift")
    press(page, "Accept as it is")
    expect(card).not_to_contain_text("Changed outside the portal")
    assert farm.shown()[b]["drift"] == []
