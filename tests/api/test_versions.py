from lab.site.windows import boot_and_seal
from tests.support.portal import eventually
from tests.support.site import TEST_SQL, unmet

RUN_KEY = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Run"


def test_a_test_version_is_made_captured_compared_and_released(site):
    lineage = site.new_lineage()
    operator, test = site.operator, lineage.test
    site.viewer.refused(403, f"/vdisks/{test.id}/versions")
    operator.do(f"/vdisks/{test.id}/versions", description="Tray icon")
    assert "Release or delete it first" in operator.fails(f"/vdisks/{test.id}/versions")
    base, new = (f"/versions/{it['id']}" for it in test.versions().values())
    ids = {"before": operator.get(base)["id"], "after": operator.get(new)["id"]}
    assert operator.get(new)["access"] == "maintenance"
    assert "not been captured" in operator.refused(409, "/comparisons", **ids)["detail"]
    assert operator.request("GET", f"{new}/findings").status_code == 409

    with test.editing(1) as windows:
        windows.set(RUN_KEY, {"Tray\0<i>": "tray.exe"})
        boot_and_seal(windows, "TESTER")
    site.lab.set_replication_lag(None)
    job = operator.post(f"{new}/release", access="Test")["job"]["id"]
    eventually(lambda: "Waiting for" in operator.get(f"/jobs/{job}")["step"])
    assert operator.get(new)["is_replicated"] is False
    site.lab.set_replication_lag(0)
    assert operator.wait(job)["state"] == "succeeded"
    assert (test.accesses()[1], operator.get(new)["is_replicated"]) == ("test", True)
    operator.refused(409, f"{new}/release", access="test")
    operator.do(f"{new}/release", access="production")
    assert test.accesses()[1] == "production"

    comparison = operator.do("/comparisons", **ids)
    changes = operator.all(f"/comparisons/{comparison}/changes", limit=7)
    carried = operator.all(f"/comparisons/{comparison}/changes", **{"class": "carry"})
    assert [(it["kind"], it["op"], it["path"], it["after"]) for it in carried][-1] == (
        ("value", "added", RUN_KEY, "tray.exe (REG_SZ)")
    )
    assert {it["path"] for it in carried} == {RUN_KEY}
    assert len({it["id"] for it in changes}) == len(changes) > 7
    assert all(it["rule"] for it in changes if it["class"] != "carry")
    identity = next(it["id"] for it in changes if it["class"] == "identity")
    picking = {"title": "x", "comparison": comparison}
    assert "never" in operator.refused(422, "/change-sets", **picking, changes=[identity])["detail"]
    assert "not part" in operator.refused(422, "/change-sets", **picking, changes=[0])["detail"]
    assert "nothing" in operator.refused(422, "/change-sets", **picking, changes=[])["detail"]


def test_a_prod_version_made_by_hand_needs_a_second_person_who_saw_it(site):
    lineage = site.new_lineage()
    site.admin.do(f"/vdisks/{lineage.prod.id}/versions")
    version = f"/versions/{lineage.prod.versions()[1]['id']}"
    release = f"{version}/release"
    site.operator.refused(403, release, access="production")
    assert "second_person" in unmet(site.admin.refused(409, release, access="production"))

    with lineage.prod.editing(1) as windows:
        windows.set(RUN_KEY, {"Sync": f"sync.exe {TEST_SQL}"})
    assert "leftovers" in site.approver.fails(release, access="production")
    with lineage.prod.editing(1) as windows:
        windows.set(RUN_KEY, {"Sync": "sync.exe"})
    stale = {"access": "production", "snapshot": site.viewer.get(f"{version}/review")["snapshot"]}
    site.operator.do(f"{version}/capture")
    assert "captured again" in site.approver.refused(409, release, **stale)["detail"]
    site.approver.do(release, access="production")
    assert lineage.prod.accesses()[1] == "production"

    site.operator.do(f"/vdisks/{lineage.prod.id}/versions")
    with lineage.prod.editing(2) as windows:
        windows.set(RUN_KEY, {"Never": "looked at"})
    ids = [it["id"] for it in lineage.prod.versions().values()]
    site.approver.do(f"/versions/{ids[2]}/release", access="production")
    flags = [
        (it["version"], it["kind"]) for it in site.viewer.all("/flags") if it["version"] in ids
    ]
    assert flags == [(ids[2], "unseen")]


def test_a_scan_names_the_damaged_key_and_a_reused_number_is_a_new_version(site):
    lineage = site.new_lineage(lambda windows: windows.set(r"SOFTWARE\Vendor\App\Sub", {"n": 1}))
    operator, test = site.operator, lineage.test
    operator.do(f"/vdisks/{test.id}/versions")
    first = test.versions()[1]
    hive = test.file(1, "Windows/System32/config/SOFTWARE")
    data = bytearray(hive.read_bytes())
    key_cell = data.index(b"\x03\0\0\0App") - 72
    data[key_cell + 28 : key_cell + 32] = b"\xf0\xff\xff\x7f"  # its subkey list
    hive.unlink()
    hive.write_bytes(data)
    operator.do(f"/versions/{first['id']}/scan")
    findings = operator.all(f"/versions/{first['id']}/findings")
    assert [it["path"] for it in findings if it["severity"] == "error"] == [r"SOFTWARE\Vendor\App"]

    with site.lab.console(test.name) as chain:
        chain.remove(chain.vdisk.highest)
    lineage.console_version(test, lambda windows: None)
    assert test.versions()[1]["id"] != first["id"]
    assert operator.get(f"/versions/{first['id']}")["deleted_at"]
    assert operator.all(f"/versions/{first['id']}/findings") == findings
    assert "no longer" in operator.refused(409, f"/versions/{first['id']}/capture")["detail"]
