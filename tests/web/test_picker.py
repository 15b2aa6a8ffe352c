import re

from playwright.sync_api import expect

from lab.site.windows import boot_and_seal
from lab.site.windows.installing import add_service
from tests.support.browser import photograph, press

AGENT = r"SOFTWARE\Watchful\Agent"


def test_a_range_is_picked_by_group_subtree_version_and_from_noise(site, browser):
    def first(windows):
        add_service(windows, "Spool", "Spool", r"\Program Files\Inkwell\spool.exe", "1")
        for key in ("Fonts", "Trays"):
            windows.set(rf"SOFTWARE\Inkwell\{key}", {f"{key}{n}": n for n in range(3)})

    def second(windows):
        windows.set(r"SOFTWARE\Quill", {"Nib": "fine"})
        windows.write(r"\Windows\Temp\wanted.txt", "keep me")

    lineage = site.new_lineage()
    for edit in (first, second):
        lineage.console_version(lineage.test, edit)
    versions = lineage.test.versions()
    comparison = site.operator.do("/comparisons", before=versions[0]["id"], after=versions[2]["id"])
    page = browser.sign_in(site.portal, "operator")
    page.goto(f"/comparisons/{comparison}")
    page.get_by_role("checkbox", name="spool.exe").uncheck()
    expect(page.locator("#splits")).to_contain_text("Only part of the service Spool")
    photograph(page, "picker-groups")

    page.get_by_label("Brought by").select_option(str(versions[2]["id"]))
    press(page, "Filter")
    press(page, "Pick only these")
    expect(page.locator("#picked")).to_have_text("2")
    expect(page.locator("#splits")).to_be_empty()
    page.goto(f"/comparisons/{comparison}?by=path")
    for name in ("SOFTWARE", "Inkwell"):
        page.locator("summary", has_text=re.compile(rf"^{name} ")).click()
    page.get_by_role("checkbox", name="Pick Trays", exact=True).check()
    expect(page.locator("#picked")).to_have_text("6")
    photograph(page, "picker-tree")
    page.get_by_role("link", name="Noise").click()
    page.get_by_role("link", name="By group").click()
    page.get_by_role("checkbox", name="wanted.txt").check()
    expect(page.locator("#picked-noise")).to_contain_text("1 of them noise")
    press(page, "Plan")

    expect(page.locator("#operations")).to_contain_text("wanted.txt")
    (promotion,) = site.viewer.all("/promotions", vdisk=lineage.prod.id)
    written = site.viewer.all(f"/promotions/{promotion['id']}/operations")
    assert {it["name"] for it in written} == {None, "Nib", "Trays0", "Trays1", "Trays2"}


def test_a_site_teaches_the_portal_its_noise_secrets_and_values(own_site, browser, tmp_path):
    site = own_site

    def boot(day, **more):
        def edit(windows):
            windows.set(AGENT, {"LastSeen": day, **more})
            windows.write(rf"\ProgramData\Watchful\trace-2026010{day}.dat", b"\0")
            boot_and_seal(windows, f"DAY{day}")

        return edit

    def carried(comparison, change_class="carry"):
        path = f"/comparisons/{comparison}/changes"
        return site.viewer.all(path, **{"class": change_class}, q="Watchful")

    def add(**rule):
        return site.admin.do("/rules", **rule)

    lineage = site.new_lineage(
        boot(1, Relay="relay-t1"), boot(1, Relay="relay-p1", Seed="prod-lantern")
    )
    lineage.console_version(lineage.test, boot(2))
    promotion = lineage.plan(boot(3, Seed="test-lantern", Enrolment=7, Driver=2))
    assert "lantern" in str(promotion["conflicts"])
    later = site.viewer.get(f"/change-sets/{promotion['change_sets'][0]}")["comparison"]
    versions = lineage.test.versions()
    booted = site.operator.do("/comparisons", before=versions[0]["id"], after=versions[1]["id"])

    page = browser.sign_in(site.portal, "admin")
    page.goto(f"/comparisons/{booted}")
    page.get_by_role("link", name="Suggest rules").click()
    photograph(page, "suggested-rules")
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("trace-20260103.dat")
    photograph(page, "rule-preview")
    assert len(carried(booted)) == 2
    press(page, "Save")
    expect(page.locator("#site-rules")).to_contain_text(r"\ProgramData\Watchful\trace-*.dat")

    wide = {"name": "Wide", "patterns": [r"HKLM\SOFTWARE\Micro*"]}
    site.approver.refused(403, "/rules", **wide)
    assert "narrower" in site.admin.refused(422, "/rules", **wide)["detail"]
    add(name="Enrolment", kind="identity", patterns=[rf"HKLM\{AGENT}:Enrolment"])
    add(name="Agent driver", kind="manual", patterns=[f"{AGENT}:Driver"], instruction="Reinstall.")
    add(name="Seed", kind="secret", patterns=[f"{AGENT}:seed"])
    lineage.settle()
    page.reload()
    photograph(page, "rules")
    assert carried(booted) == []
    assert {it["rule"] for it in carried(later, "noise")} >= {"Watchful at boot"}
    assert [(it["name"], it["after"]) for it in carried(later)] == [("Seed", "•••••• (REG_SZ)")]
    assert site.viewer.all(f"/comparisons/{later}/changes", q="lantern") == []
    assert "lantern" not in str(site.viewer.get(promotion.path))
    assert len(promotion["outcomes"]["held_back"]) == 2
    assert [it["instruction"] for it in promotion["manual_steps"]] == ["Reinstall."]

    for rule in site.viewer.all("/rules"):
        removal = site.admin.call("DELETE", f"/rules/{rule['id']}")
    assert site.admin.wait(removal["job"]["id"])["state"] == "succeeded"
    assert len(carried(booted)) == 2

    page.goto("/settings/values")
    photograph(page, "import-values")
    page.get_by_label("Lineage").select_option(label=lineage.name)
    press(page, "Suggest values")
    page.get_by_label("Add relay").check()
    page.get_by_label("Scope").select_option(str(lineage.id))
    photograph(page, "suggested-values")
    press(page, "Add the ticked values")
    expect(page.locator("#alerts")).to_contain_text("Saved 2 values")
    page.goto("/settings/values")
    (table := tmp_path / "values.csv").write_text(f"name,prod,lineage\nrelay,p2,{lineage.name}\n")
    page.get_by_label("CSV file").set_input_files(table)
    press(page, "Import")
    expect(page.locator("#alerts")).to_contain_text("Imported")
    vdisks = site.viewer.get(f"/lineages/{lineage.id}")["vdisks"]
    assert [it["values"]["relay"] for it in vdisks] == ["relay-t1", "p2"]
