"""Damage enters an old version, spreads through a branch, and is traced and accepted."""

import os
import shutil
import subprocess
from datetime import UTC, datetime

from playwright.sync_api import expect

from lab.regf import damage
from lab.site.windows import formats
from tests.support.browser import photograph, press
from tests.support.portal import eventually

KEY, LOCKED = r"SOFTWARE\Vendor\App", r"SOFTWARE\Vendor\Licence"
LIBRARY, HELP = r"\Windows\System32\drivers\vendor.sys", r"\Program Files\App\help.chm"


def install(windows):
    windows.set(rf"{KEY}\Sub")
    windows.set(LOCKED)
    windows.write(LIBRARY, formats.binary("vendor.sys", "1"))
    windows.write(HELP, b"good")


def corrupt(windows):
    windows.set(LOCKED, sddl="O:BAG:SYD:P(A;;KR;;;BU)")
    windows.write(LIBRARY, windows.path(LIBRARY).read_bytes()[:700])
    damage.inject(windows.hive("SOFTWARE"), "list_pointer", r"Vendor\App")


def touch(windows):
    windows.write(r"\Windows\note.txt", str(datetime.now(UTC)))


def findings(site, version_id):
    found = site.viewer.all(f"/versions/{version_id}/findings")
    return {it["path"]: it for it in found if it["severity"] != "note"}


def named(version):
    return version and f"{version['vdisk']} v{version['number']}"


def branch(site, lineage, number):
    """Copies both vDisks. The portal is told only of the branch point in test."""
    lab, names = site.lab, {it: f"{lineage.name}-branch-{it}" for it in ("test", "prod")}
    for name, disk in zip(names.values(), (lineage.test, lineage.prod), strict=True):
        tree = lab.add_vdisk(lineage.name, "Images", name, datetime.now(UTC))
        subprocess.run(["cp", "-aT", lab.tree(disk.name, number), tree], check=True)
        shutil.copyfile(lab.sidecar(disk.name, number), lab.sidecar(name, 0))
    lineage.sync()
    ids = {vdisk["name"]: vdisk["id"] for vdisk in site.admin.all("/vdisks")}
    id = site.admin.post(
        "/lineages",
        name=f"{lineage.name} branch",
        vdisks={environment: ids[name] for environment, name in names.items()},
        branched_from=lineage.test.versions()[number]["id"],
    )["id"]
    eventually(lambda: all(it["snapshot"] for n in names.values() for it in versions(site, ids[n])))
    return id, names


def versions(site, vdisk_id):
    return site.viewer.all(f"/vdisks/{vdisk_id}/versions")


def test_damage_is_traced_through_branches_and_accepted_until_it_changes(site, browser):
    lineage = site.new_lineage(install)
    test, prod, viewer = lineage.test, lineage.prod, site.viewer
    assert viewer.all("/findings", lineage=lineage.id) == []
    for disk in (test, prod):
        lineage.console_version(disk, corrupt)
    branch_id, copies = branch(site, lineage, 1)
    lineage.console_version(test, touch)

    first, later = (findings(site, test.versions()[number]["id"]) for number in (1, 2))
    kinds = {KEY: "bad_subkey_list", LOCKED: "locked_out", LIBRARY: "bad_header"}
    assert {path: it["kind"] for path, it in later.items()} == kinds
    for path in kinds:
        origin = later[path]["origin"]
        assert (first[path]["is_new"], later[path]["is_new"]) == (True, False)
        assert named(origin["last_good"]) == f"{test.name} v0"
        assert named(origin["first_bad"]) == f"{test.name} v1"
        heirs = [(named(it["first"]), it["is_current"]) for it in origin["heirs"]]
        assert heirs == [(f"{copies['test']} v0", True)]
    inherited = viewer.all("/findings", lineage=branch_id)
    sources = sorted(named(it["origin"]["first_bad"]) for it in inherited)
    assert sources == [f"{prod.name} v1"] * 3 + [f"{test.name} v1"] * 3
    trend = viewer.all("/findings/trend", lineage=lineage.id)
    assert (trend[0]["errors"], trend[-1]["errors"]) == (0, 6)

    in_prod = findings(site, prod.versions()[1]["id"])[LIBRARY]["id"]
    site.operator.refused(403, f"/findings/{in_prod}/accept", reason="Unused")
    site.operator.refused(422, f"/findings/{first[KEY]['id']}/accept", reason=" ")
    site.operator.post(f"/findings/{first[KEY]['id']}/accept", reason="Unused key")
    site.operator.refused(409, f"/findings/{later[KEY]['id']}/accept", reason="Again")

    page = browser.sign_in(site.portal, "operator")
    expect(page.locator(".alert", has_text="a damaged version")).to_be_visible()
    page.goto(f"/health?lineage={lineage.id}")
    expect(page.locator("#trend")).to_contain_text("5 errors")
    page.locator("#findings tr", has_text=LIBRARY).get_by_role(
        "link", name=f"{test.name} v2"
    ).click()
    expect(page.locator("#origin")).to_contain_text(copies["test"])
    page.get_by_label("Reason").fill("No <b>device</b> has this hardware")
    press(page, "Accept")
    expect(page.locator("#acceptance")).to_contain_text("No <b>device</b>")
    photograph(page, "accepted")

    def newest(edit):
        number = lineage.console_version(test, edit)
        return test.versions()[number]["id"]

    def accepted(version_id):
        return {path for path, it in findings(site, version_id).items() if it["acceptance"]}

    assert accepted(newest(touch)) == {KEY, LIBRARY}
    worse = newest(lambda it: it.write(LIBRARY, it.path(LIBRARY).read_bytes()[:600]))
    before = findings(site, worse)
    site.operator.do(f"/versions/{worse}/scan")
    assert findings(site, worse) == before
    assert (accepted(worse), accepted(prod.versions()[1]["id"])) == ({KEY}, set())
    site.operator.post(f"/findings/{before[KEY]['id']}/reopen")
    assert accepted(test.versions()[1]["id"]) == set()
    actions = [it["action"] for it in lineage.events() if it["action"].startswith("finding")]
    assert actions == ["finding.accepted", "finding.accepted", "finding.reopened"]


def test_a_scheduled_deep_scan_finds_a_silent_change_and_traces_it(site):
    def rot(windows):
        before = windows.path(HELP).stat()
        windows.write(HELP, b"evil")
        os.utime(windows.path(HELP), ns=(before.st_atime_ns, before.st_mtime_ns))

    lineage = site.new_lineage(install)
    lineage.console_version(lineage.test, rot)
    lineage.console_version(lineage.test, touch)
    top = lineage.test.versions()[2]["id"]
    assert findings(site, top) == {}

    site.portal.sql(
        "UPDATE portal_snapshot SET captured_at = captured_at - interval '8 days',"
        " hashed_at = hashed_at - interval '8 days'"
        " WHERE version_id IN (SELECT id FROM portal_version WHERE vdisk_id = %s)",
        lineage.test.id,
    )
    eventually(lambda: findings(site, top))
    lineage.assert_nothing_left_on_the_server()
    (found,) = findings(site, top).values()
    assert (found["kind"], found["path"], found["is_new"]) == ("silent_change", HELP, False)
    origin = found["origin"]
    assert (origin["last_good"]["number"], origin["first_bad"]["number"]) == (0, 1)
    jobs = site.viewer.all("/jobs", lineage=lineage.id)
    assert [it["state"] for it in jobs if it["kind"] == "scan"] == ["succeeded"] * 3
