"""The demo, from its command to a released promotion. On the real hives where they are at hand."""

import json
import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from lab.site.story import PROD, TEST
from tests.conftest import REAL_HIVES
from tests.lab.regf_reading import libregf_contents
from tests.support.browser import photograph, press
from tests.support.portal import ROOT, Client, Portal, eventually
from tests.support.site import fingerprint, text

HIVES = ["--hives", REAL_HIVES] if REAL_HIVES.is_dir() else []


def ready(portal):
    eventually((portal.data / "demo.json").exists)
    return json.loads((portal.data / "demo.json").read_text())


def assert_ledger_is_in_prod(tree):
    config = tree / "Windows/System32/config"
    system, software, user = (
        libregf_contents(file.read_bytes())
        for file in (config / "SYSTEM", config / "SOFTWARE", tree / "Users/Default/NTUSER.DAT")
    )
    services = ("ControlSet001", "Services")
    assert "Ledger" in text(system[*services, "LarkspurLedger"]["ImagePath"])
    assert text(software["Larkspur", "Ledger"]["DatabaseServer"]) == PROD.values["sql"]
    assert "ShowWelcome" in next(it for key, it in user.items() if key[-1:] == ("Ledger",))
    assert "DirectoryCacheLifetime" in system[*services, "LanmanWorkstation", "Parameters"]
    assert ("Operations", "Hotfixes", "HF-0042") in software
    assert not HIVES or len(system) > 43_000
    (settings,) = tree.glob("Program Files/Larkspur/Ledger/*.config")
    assert PROD.values["sql"] in settings.read_text()
    for file in (file for file in tree.rglob("*") if file.is_file()):
        data = file.read_bytes().lower().replace(b"\0", b"")
        assert not [name for name in TEST.values.values() if name.encode() in data], file


def test_two_people_promote_an_application_in_a_browser(tmp_path, browser):
    with Portal("demo", tmp_path, "--lineages", 1, *HIVES) as portal:
        prod = Path(ready(portal)["disks"], "W10-Desktop-Prod")
        earlier = fingerprint(prod / "2")

        operator = browser.sign_in(portal, "operator")
        photograph(operator, "overview")
        operator.get_by_role("link", name="changes waiting").click()
        picker = operator.locator("main")
        expect(picker).to_contain_text("LarkspurLedger")
        expect(picker).to_contain_text(TEST.values["sql"])
        expect(picker).not_to_contain_text(re.compile("ShutdownTime|Prefetch|MachineGuid"))
        photograph(operator, "comparison")
        press(operator, "Plan")
        expect(operator.locator("#state")).to_have_text("planned")
        expect(operator.locator("#operations")).to_contain_text(PROD.values["sql"])
        expect(operator.get_by_role("button", name="Approve")).to_be_disabled()
        photograph(operator, "planned")

        approver = browser.sign_in(portal, "approver")
        approver.get_by_role("link", name="Larkspur Ledger 7.2").click()
        press(approver, "Approve")
        expect(approver.locator("#state")).to_have_text("approved")
        operator.reload()
        press(operator, "Apply")
        expect(operator.get_by_role("progressbar")).to_be_visible()
        photograph(operator, "applying")
        expect(operator.locator("#state")).to_have_text("verified")

        approver.reload()
        press(approver, "Release to Production")
        expect(approver.locator("#alerts")).to_contain_text("booted")
        photograph(approver, "verified")
        approver.get_by_label("To override booted").fill("The demo has no time for a pilot")
        press(approver, "Release to Production")
        expect(approver.locator("#next")).to_contain_text("Released as")

        assert_ledger_is_in_prod(prod / "3")
        assert fingerprint(prod / "2") == earlier
        approver.get_by_role("link", name="Windows 10 desktop").click()
        rows = approver.locator("#timeline tr")
        for who, what in [
            ("operator", "Picked"),
            ("operator", "Planned"),
            ("approver", "Approved"),
            ("operator", "Verified"),
            ("approver", "Released W10-Desktop-Prod v3"),
        ]:
            expect(rows.filter(has_text=what).get_by_role("cell").nth(1)).to_have_text(who)
        photograph(approver, "lineage")
        rows.filter(has_text="Captured W10-Desktop-Prod v3").get_by_text("diff").click()
        expect(approver.locator("main")).to_contain_text(PROD.values["sql"])


def test_the_example_script_promotes_it_while_the_history_fills_in(tmp_path):
    with Portal("demo", tmp_path, "--lineages", 3) as portal:
        demo = ready(portal)
        lineages = Client(portal.url, demo["tokens"]["viewer"]).all("/lineages")
        environments = [[vdisk["environment"] for vdisk in it["vdisks"]] for it in lineages]
        assert environments == [["test", "prod"]] * 3
        assert lineages[0]["vdisks"][1]["values"] == PROD.values

        script = [sys.executable, ROOT / "docs/examples/promote.py", tmp_path / "demo.json"]
        printed = subprocess.run(script, capture_output=True, text=True)
        assert (printed.stderr, printed.stdout.split()[-1]) == ("", "released")

    with Portal("demo", tmp_path, "--lineages", 3) as portal:
        assert ready(portal)["tokens"] == demo["tokens"]
        promotions = Client(portal.url, demo["tokens"]["viewer"]).all("/promotions")
        assert promotions[-1]["state"] == "released"
