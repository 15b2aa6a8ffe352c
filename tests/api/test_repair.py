"""Repairs from end to end: on the lab's disks, through WinRM, checked by libregf."""

from lab.regf.damage import inject
from tests.support.site import PROD_SQL, TEST_SQL, Promotion, text

APP, INI = r"SOFTWARE\Vendor\App", r"\Program Files\App\app.ini"
PRIVATE = "O:SYG:SYD:P(A;CI;KA;;;SY)"
SOFTWARE = "Windows/System32/config/SOFTWARE"


def install(server):
    def edit(windows):
        windows.set(rf"{APP}\Database", {"Server": server, "Password": "hunter2-secret"}, PRIVATE)
        windows.set(rf"{APP}\Plugins\Export", {"Enabled": 1})
        windows.set(APP, {"Start": 2})
        windows.write(INI, f"server={server}\n")

    return edit


def new_lineage(site):
    return site.new_lineage(install(TEST_SQL), install(PROD_SQL))


def fault(name, path=r"\Vendor\App"):
    return lambda windows: inject(windows.hive("SOFTWARE"), name, path)


def findings(site, disk, number):
    found = site.viewer.all(f"/versions/{disk.versions()[number]['id']}/findings")
    return [it for it in found if it["severity"] != "note"]


def donors_for(site, finding, call="donors", asker=None):
    search = (asker or site.operator).do(f"/findings/{finding['id']}/{call}")
    return site.viewer.all(f"/donor-searches/{search}/donors")


def repair_from(site, donor):
    return Promotion(site, site.operator.do("/repairs", donor=donor["id"]))


def test_a_branch_that_cannot_be_deleted_is_set_aside_and_promotions_go_on(site):
    lineage = new_lineage(site)
    prod = lineage.prod
    lineage.console_version(prod, fault("wrong_hash"))
    site.operator.do(f"/versions/{prod.versions()[1]['id']}/scan", deep=True)
    found = {it["kind"]: it for it in findings(site, prod, 1)}
    assert {kind: it["path"] for kind, it in found.items()} == {
        "wrong_hash": APP,
        "key_unopenable": rf"{APP}\Database",
    }

    site.viewer.refused(403, f"/findings/{found['wrong_hash']['id']}/donors")
    best = donors_for(site, found["key_unopenable"])[0]
    site.viewer.refused(403, "/repairs", donor=best["id"])
    promotion = repair_from(site, best)
    site.operator.refused(409, f"{promotion.path}/apply")
    effects = site.viewer.get(f"{promotion.path}/repair")["effects"]
    assert [it["path"] for it in effects["set_aside"]["first"]] == [APP]
    assert effects["loses"]["count"] == 0
    assert "hunter2" not in str([best, effects])
    promotion.approve().apply().release()

    registry = prod.registry(2)
    assert {path: it for path, it in registry.items() if ".damaged-1" not in path} == prod.registry(
        0
    )
    assert registry[r"Vendor\App.damaged-1"] == {}
    (left,) = findings(site, prod, 2)
    assert left["path"] == f"{APP}.damaged-1"
    assert "renamed it aside" in site.viewer.get(f"/findings/{left['id']}")["acceptance"]["reason"]
    lineage.plan(lambda windows: windows.set(APP, {"Level": 5})).approve().apply()
    assert "Level" in prod.registry(3)[r"Vendor\App"]
    assert donors_for(site, found["wrong_hash"]) == []
    assert {"repair.donors_requested", "finding.accepted"} <= {
        it["action"] for it in lineage.events()
    }
    lineage.assert_nothing_left_on_the_server()


def test_an_open_version_is_discarded_and_its_parents_file_repaired_from_test(site):
    lineage = new_lineage(site)
    prod = lineage.prod
    lineage.console_version(prod, lambda windows: windows.write(INI, bytes(4096)))
    site.approver.refused(409, f"/findings/{findings(site, prod, 1)[0]['id']}/repair-parent")
    site.operator.do(f"/vdisks/{prod.id}/versions")
    crashing = prod.versions()[2]["id"]
    site.operator.do(f"/versions/{crashing}/capture")
    with prod.editing(2) as windows:
        windows.set(r"SOFTWARE\Unsaved", {"Work": 1})

    finding = findings(site, prod, 2)[0]
    site.operator.refused(403, f"/findings/{finding['id']}/repair-parent")

    donors = donors_for(site, finding, "repair-parent", site.approver)

    assert prod.accesses() == {0: "production", 1: "production"}
    comparison = site.operator.do("/comparisons", before=prod.versions()[1]["id"], after=crashing)
    assert "Work" in {it["name"] for it in site.viewer.all(f"/comparisons/{comparison}/changes")}
    from_test = next(it for it in donors if it["relation"] == "environment")
    repair_from(site, from_test).approve().apply()
    assert prod.file(2, "Program Files/App/app.ini").read_text() == f"server={PROD_SQL}\n"
    assert findings(site, prod, 2) == []


def test_a_hive_that_windows_refuses_is_replaced_whole_from_an_earlier_version(site):
    lineage = new_lineage(site)
    prod = lineage.prod
    cut_short = prod.file(0, SOFTWARE).read_bytes()[:8192]
    lineage.console_version(prod, lambda it: it.write(SOFTWARE.replace("/", "\\"), cut_short))
    finding = next(it for it in findings(site, prod, 1) if it["kind"] == "truncated")

    best, *others = donors_for(site, finding)

    assert best["effects"]["loses"]["first"][0]["what"].startswith("every change")
    assert all(it["refusal"] for it in others)
    site.operator.refused(409, "/repairs", donor=others[0]["id"])
    repair_from(site, best).approve().apply().release()
    assert text(prod.registry(2)[r"Vendor\App\Database"]["Server"]) == PROD_SQL
    assert findings(site, prod, 2) == []
