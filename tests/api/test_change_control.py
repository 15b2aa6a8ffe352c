from datetime import UTC, datetime, timedelta

from lab.site.windows import formats
from tests.support.portal import eventually
from tests.support.site import NOT_BOOTED, PROD_SQL, TEST_SQL, text, unmet

APP = r"SOFTWARE\Vendor\App"
DRIVER = r"\Windows\System32\drivers\vendor.sys"


def setting(name, value):
    return lambda windows: windows.set(APP, {name: value})


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


def flags_of(site, disk):
    ids = {it["id"] for it in disk.versions().values()}
    return [it for it in site.viewer.all("/flags", is_open=True) if it["version"] in ids]


def test_a_ticket_a_window_and_a_schedule_govern_a_release(site):
    lineage = site.new_lineage(setting("Level", 1))
    promotion = lineage.plan(setting("Level", 2))
    path, approver = promotion.path, site.approver
    window = {"window_opens": from_now(hours=1), "window_closes": from_now(hours=2)}

    def put(client, path, **body):
        return client.request("PUT", path, json=body).status_code

    assert put(approver, "/policy", requires_ticket=True) == 403
    assert put(site.admin, "/policy", requires_ticket=True) == 200
    try:
        problem = approver.refused(409, f"{path}/approve", digest=promotion["digest"])
        assert unmet(problem) == {"ticket"}
        assert put(site.operator, f"{path}/terms", window_opens=from_now(hours=1)) == 422
        never = window | {"window_closes": "9999-12-31T23:59:59-05:00"}
        assert put(site.operator, f"{path}/terms", **never) == 422
        assert put(site.operator, f"{path}/terms", ticket=" CHG0042 ", **window) == 200
        promotion.approve()
    finally:
        put(site.admin, "/policy", requires_ticket=False)
    assert (promotion["ticket"], put(site.operator, f"{path}/terms")) == ("CHG0042", 403)

    site.viewer.refused(403, f"{path}/comments", text="Hello")
    site.operator.refused(422, f"{path}/comments", text=" ")
    site.operator.post(f"{path}/comments", text="Agreed with the service desk")
    (said,) = site.viewer.all("/audit-events", promotion=promotion.id, q="commented")
    assert (said["actor"], said["summary"][-12:]) == ("operator", "service desk")

    promotion.apply()
    release, asked = f"{path}/release", {"access": "production", "overrides": NOT_BOOTED}
    assert unmet(approver.refused(409, release, **asked)) == {"window"}
    assert unmet(approver.refused(409, release, **asked, at=from_now(hours=3))) == {"window"}
    assert "past" in approver.refused(422, release, **asked, at=from_now(hours=-1))["detail"]
    job = approver.post(release, **asked, at=from_now(minutes=90))["job"]["id"]
    assert "already" in approver.refused(409, release, **asked, at=from_now(minutes=91))["detail"]
    assert "Cancel" in site.operator.refused(409, f"{path}/discard")["detail"]
    assert "is scheduled for" in site.portal.visitor("viewer").get(path).text
    assert approver.post(f"/jobs/{job}/cancel")["state"] == "cancelled"
    assert lineage.prod.accesses()[1] == "maintenance"

    due = from_now(seconds=4)
    assert put(approver, f"{path}/terms", **window | {"window_opens": due}) == 200
    job = approver.wait(approver.post(release, **asked, at=due)["job"]["id"])
    assert (job["state"], lineage.prod.accesses()[1]) == ("succeeded", "production")
    assert datetime.fromisoformat(job["started_at"]) >= datetime.fromisoformat(due)
    assert flags_of(site, lineage.prod) == []


def test_emergency_and_console_releases_stay_flagged_and_offer_their_changes_back(site):
    lineage = site.new_lineage(setting("Level", 1))
    prod, admin = lineage.prod, site.admin
    admin.do(f"/vdisks/{prod.id}/versions")
    version = f"/versions/{prod.versions()[1]['id']}"
    with prod.editing(1) as windows:
        windows.set(APP, {"Fix": PROD_SQL, "Reports": TEST_SQL})
    release, urgent = f"{version}/release", {"access": "production", "emergency": "Logons fail"}
    site.operator.refused(403, release, **urgent)
    admin.refused(422, release, access="production", emergency=" ")
    assert "leftovers" in admin.fails(release, **urgent)
    (leftover,) = admin.get(f"{version}/review")["leftovers"]
    waiver = {"leftover": leftover["id"], "reason": "Reports do come from test"}
    site.operator.refused(403, f"{version}/waive", **waiver)
    admin.post(f"{version}/waive", **waiver)
    admin.do(release, **urgent)

    (flag,) = flags_of(site, prod)
    assert (flag["kind"], flag["reason"]) == ("emergency", "Logons fail")
    assert f"{prod.name} v1" in site.portal.visitor("viewer").get("/").text
    review = f"/flags/{flag['id']}/review"
    site.operator.refused(403, review)
    assert "another approver" in admin.refused(409, review)["detail"]
    site.approver.post(review, note="Fine")
    assert flags_of(site, prod) == []
    back = site.operator.do(f"/flags/{flag['id']}/carry-back")
    assert site.viewer.get(f"/promotions/{back}")["vdisk"] == lineage.test.id
    written = {it["name"]: it["after"] for it in site.viewer.all(f"/promotions/{back}/operations")}
    assert written["Fix"] == f"{TEST_SQL} (REG_SZ)"

    lineage.console_version(prod, setting("Sneaked", TEST_SQL))
    (flag,) = flags_of(site, prod)
    found = site.viewer.get(f"/versions/{flag['version']}/review")["leftovers"]
    assert (flag["kind"], [it["name"] for it in found]) == ("console", ["Sneaked"])
    assert flags_of(site, lineage.test) == []


def test_after_a_rollback_devices_are_never_handed_the_bad_version_again(site):
    def bad(windows):
        windows.set(APP, {"Level": "bad"})
        windows.write(r"\Program Files\App\app.dll", b"\0\1bad")
        windows.write(r"\Windows\Temp\picked-noise.tmp", "bad too")

    lineage = site.new_lineage(setting("Level", "good"))
    prod, lab, device = lineage.prod, site.lab, f"{lineage.name}-vda"
    lab.add_device(lineage.name, device, "Floor 1", "production", prod.name)
    comparison = site.viewer.get(f"/change-sets/{lineage.change_set(bad)}")["comparison"]
    everything = [it["id"] for it in site.viewer.all(f"/comparisons/{comparison}/changes")]
    picked = site.operator.do(
        "/change-sets", title="All", comparison=comparison, changes=everything
    )
    first = lineage.plan_of(picked).approve().apply().release()
    assert prod.file(1, "Windows/Temp/picked-noise.tmp").exists()
    assert lab.boot(device) == 1
    site.operator.refused(403, f"{first.path}/rollback")
    site.approver.do(f"{first.path}/rollback")
    assert first["state"] == "rolled_back"
    assert site.viewer.get(f"/vdisks/{prod.id}/rollback") == {
        "version": prod.versions()[0]["id"],
        "still_running": [{"name": device, "collection": "Floor 1", "running_version": 1}],
    }
    assert f"{device} (v1)" in site.portal.visitor("viewer").get("/").text

    second = lineage.plan(setting("New", 1)).approve().apply()
    lab.set_replication_lag(None)  # the release rewrites the file, so it is pending again
    asked = {"access": "production", "overrides": NOT_BOOTED}
    job = site.approver.post(f"{second.path}/release", **asked)["job"]["id"]
    eventually(lambda: "Waiting for" in site.viewer.get(f"/jobs/{job}")["step"])
    assert (prod.accesses()[2], lab.boot(device)) == ("production", 0)
    site.approver.post(f"/jobs/{job}/cancel")
    assert site.approver.wait(job)["state"] == "cancelled"
    lab.set_replication_lag(0)
    site.approver.refused(409, f"{second.path}/release", access="test")
    site.approver.do(f"{second.path}/release", access="production")  # as its page's button asks
    assert lab.boot(device) == 2
    assert "Devices boot it" in site.portal.visitor("viewer").get(second.path).text
    app = prod.registry(2)["Vendor\\App"]
    assert (text(app["Level"]), "New" in app) == ("good", True)
    assert not prod.file(2, "Program Files/App/app.dll").exists()
    assert not prod.file(2, "Windows/Temp/picked-noise.tmp").exists()

    site.approver.do(f"{second.path}/rollback")
    assert lab.boot(device) == 0


def test_accepted_damage_a_merge_and_an_unverified_release_each_end_safely(site):
    lineage = site.new_lineage()
    prod, approver, lab = lineage.prod, site.approver, site.lab
    site.operator.do(f"/vdisks/{prod.id}/versions")
    version = f"/versions/{prod.versions()[1]['id']}"
    with prod.editing(1) as windows:
        windows.write(DRIVER, formats.binary("vendor.sys", "1")[:700])
    site.operator.do(f"{version}/capture")
    assert "corruption" in unmet(approver.refused(409, f"{version}/release", access="production"))
    (finding,) = [it for it in approver.all(f"{version}/findings") if it["path"] == DRIVER]
    approver.post(f"/findings/{finding['id']}/accept", reason="Nothing loads it")
    approver.do(f"{version}/release", access="production")

    lineage.console_version(prod, setting("Level", 1))
    with lab.console(prod.name) as chain:
        chain.merge(new_base=False, access="production")
    lineage.sync()
    to_the_base = f"/versions/{prod.versions()[3]['id']}/rollback"
    assert "no good version" in approver.refused(409, to_the_base)["detail"]

    promotion = lineage.plan(setting("New", 1)).approve()
    lab.fault("image/survey", "hang", server=lineage.server)
    job = site.operator.post(f"{promotion.path}/apply")["job"]["id"]
    eventually(lambda: not any(it.times for it in lab.read().faults if it.server == lineage.server))
    lab.release(prod.name, "production")
    site.operator.post(f"/jobs/{job}/cancel")
    assert site.operator.wait(job)["state"] == "cancelled"
    site.operator.do(f"{promotion.path}/discard")
    assert (promotion["state"], prod.accesses()[4]) == ("discarded", "production")
    assert "never verified" in site.portal.visitor("viewer").get(promotion.path).text
    assert promotion["version"] in [it["version"] for it in flags_of(site, prod)]
