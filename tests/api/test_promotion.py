import struct

from lab.regf import Value
from lab.site.windows import boot_and_seal
from tests.support.site import NOT_BOOTED, PROD_SQL, TEST_SQL, text, unmet

APP = r"SOFTWARE\Vendor\App"
ODD_VALUES = {
    "": Value(1, "default\0".encode("utf-16-le")),
    "None": Value(0, b""),
    "Expand": Value(2, "%ProgramFiles%\\App\0".encode("utf-16-le")),
    "Binary": Value(3, bytes(range(256)) * 100),
    "Dword": Value(4, struct.pack("<I", 7)),
    "BigEndian": Value(5, struct.pack(">I", 7)),
    "Resources": Value(8, b"12345678"),
    "Qword": Value(11, struct.pack("<Q", 2**60)),
    "Private type": Value(0x200000, b"abcdef"),
    "$(Remove-Item x) '\"<b>é": Value(1, "$(exit 1)\0".encode("utf-16-le")),
}


def old_app(windows):
    windows.set(APP, {"Level": 1, "Obsolete": "yes"})
    windows.set(rf"{APP}\Fax\Deep", {"Line": 1})
    windows.write(r"\Program Files\App\app.dll", b"\0\1old")
    windows.write(r"\Program Files\App\Fax\fax.dll", b"\0\1fax")


def hotfix(windows):
    windows.set(APP, {"Hotfix": "only in prod"})


def new_app(windows):
    windows.set(APP, {"Level": 2, "Server": TEST_SQL.upper(), "Servers": [TEST_SQL, "other"]})
    windows.set(rf"{APP}\Odd", ODD_VALUES)
    windows.delete_value(APP, "Obsolete")
    windows.delete_key(rf"{APP}\Fax")
    windows.set(r"SYSTEM\CurrentControlSet\Services\AppSvc", {"Type": 0x10, "Start": 2})
    windows.write(r"\Program Files\App\app.dll", b"\0\1new" * 50_000)
    windows.write(r"\Program Files\App\app.config", f"server={TEST_SQL}\npassword=hunter2-xyzzy\n")
    windows.write(r"\Program Files\App\empty.dat", b"")
    windows.delete(r"\Program Files\App\Fax")
    boot_and_seal(windows, "TESTER")


def setting(name, value):
    return lambda windows: windows.set(APP, {name: value})


def test_a_change_reaches_prod_whole_rewritten_and_on_the_record(site):
    lineage = site.new_lineage(old_app, hotfix, prod_control_set=2)
    prod, before = lineage.prod, lineage.prod.fingerprint(0)
    promotion = lineage.plan(new_app)
    path, approval = promotion.path, {"digest": promotion["digest"]}
    assert (promotion["state"], promotion["conflicts"], promotion["leftovers"]) == (
        "planned",
        [],
        [],
    )

    assert unmet(site.operator.refused(409, f"{path}/apply")) == {"digest"}
    assert "approver role" in site.operator.refused(403, f"{path}/approve", **approval)["detail"]
    assert "digest" in site.approver.refused(409, f"{path}/approve", digest="0" * 64)["detail"]
    promotion.approve()
    site.viewer.refused(403, f"{path}/apply")
    promotion.apply()
    site.operator.refused(409, f"{path}/apply")
    assert (promotion["state"], prod.accesses()) == (
        "verified",
        {0: "production", 1: "maintenance"},
    )

    side_door = f"/versions/{promotion['version']}/release"
    assert "promotion" in site.approver.refused(409, side_door, access="production")["detail"]
    site.operator.refused(403, f"{path}/release", access="production", overrides=NOT_BOOTED)
    assert unmet(site.approver.refused(409, f"{path}/release", access="production")) == {"booted"}
    site.approver.refused(422, f"{path}/release", access="production", overrides={"booted": " "})
    promotion.release(sealed="Overriding a gate that passed is harmless")
    assert (promotion["state"], prod.accesses()[1]) == ("released", "production")
    assert promotion["overrides"] == NOT_BOOTED

    software, folder = prod.registry(1), prod.file(1, "Program Files/App")
    app = software["Vendor\\App"]
    assert sorted(app) == ["Hotfix", "Level", "Server", "Servers"]
    assert (text(app["Server"]), text(app["Hotfix"])) == (PROD_SQL, "only in prod")
    assert app["Level"] == (4, struct.pack("<I", 2))
    assert (app["Servers"][0], text(app["Servers"])) == (7, f"{PROD_SQL}\0other")
    assert software["Vendor\\App\\Odd"] == lineage.test.registry(1)["Vendor\\App\\Odd"]
    assert len(software["Vendor\\App\\Odd"]) == len(ODD_VALUES)
    assert "Vendor\\App\\Fax" not in software
    assert "ControlSet002\\Services\\AppSvc" in prod.registry(1, "SYSTEM")
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        "app.dll": b"\0\1new" * 50_000,
        "app.config": f"server={PROD_SQL}\r\npassword=hunter2-xyzzy\r\n".encode(),
        "empty.dat": b"",
    }
    assert prod.fingerprint(0) == before
    lineage.assert_nothing_left_on_the_server()

    steps = [(it["action"], it["actor"]) for it in lineage.events() if "promotion" in it["refs"]]
    assert steps == [
        ("promotion.created", "operator"),
        ("promotion.planned", "operator"),
        ("promotion.approved", "approver"),
        ("promotion.applied", "operator"),
        ("version.created", "operator"),
        ("version.captured", "operator"),
        ("promotion.verified", "operator"),
        ("version.release_requested", "approver"),
        ("version.released", "approver"),
    ]
    assert [it["action"] for it in lineage.events(q="no TEST device")] == ["version.released"]

    again = lineage.plan_of(promotion["change_sets"][0])
    assert again["operation_count"] == 0
    assert "already has" in site.operator.refused(409, f"{again.approve().path}/apply")["detail"]


def test_conflicts_and_leftovers_stop_a_plan_until_people_settle_them(site):
    def edit(windows):
        windows.set(APP, {"Level": "from test"})
        windows.write(r"\Program Files\App\db.dll", b"MZ\0\0" + TEST_SQL.encode("utf-16-le"))

    lineage = site.new_lineage(setting("Level", "base"), setting("Level", "from prod"))
    promotion = lineage.plan(edit)
    path, (conflict,), (leftover,) = promotion.path, promotion["conflicts"], promotion["leftovers"]
    assert [conflict[side].removesuffix(" (REG_SZ)") for side in ("base", "ours", "theirs")] == [
        "base",
        "from prod",
        "from test",
    ]
    assert (leftover["path"], leftover["value_name"]) == (r"\Program Files\App\db.dll", "sql")
    forced = {"digest": promotion["digest"], "overrides": {"conflicts": "x", "leftovers": "x"}}
    assert unmet(site.approver.refused(409, f"{path}/approve", **forced)) == {
        "conflicts",
        "leftovers",
    }

    site.admin.do(
        f"{path}/resolve", resolutions={conflict["id"]: {"choice": "typed", "text": "both"}}
    )
    waiver = {"leftover": leftover["id"], "reason": "A default that the registry overrides"}
    site.operator.refused(403, f"{path}/waive", **waiver)
    site.approver.post(f"{path}/waive", **waiver)
    problem = site.admin.refused(409, f"{path}/approve", digest=promotion["digest"])
    assert unmet(problem) == {"second_person"}

    promotion.approve().apply()
    assert text(lineage.prod.registry(1)["Vendor\\App"]["Level"]) == "both"
    site.operator.do(f"{path}/discard")
    assert (promotion["state"], lineage.prod.accesses()) == ("discarded", {0: "production"})


def test_an_approval_outlives_an_unrelated_version_but_not_a_changed_plan(site):
    lineage = site.new_lineage(old_app)
    promotion = lineage.plan(setting("Server", TEST_SQL)).approve()

    lineage.console_version(lineage.prod, hotfix)
    assert (promotion["state"], promotion.gates()["target"]) == ("approved", "passed")
    assert lineage.events(q="created v1 prod")[0]["actor"] == "(PVS console)"

    prod = next(it["id"] for it in site.admin.all("/environments") if it["name"] == "prod")
    values = {"values": {"sql": "db-other"}, "lineage": lineage.id}
    site.admin.call("PUT", f"/environments/{prod}/values", json=values)
    lineage.settle()
    assert (promotion["state"], promotion.gates()["digest"]) == ("planned", "failed")
    assert [it["after"] for it in site.viewer.all(f"{promotion.path}/operations")] == [
        "db-other (REG_SZ)"
    ]


def test_apply_looks_at_the_farm_again_before_it_writes(site):
    lineage = site.new_lineage(old_app)
    promotion = lineage.plan(setting("Level", 2)).approve()
    site.lab.set_free_space(lineage.name, "Images", 10)

    assert "10 MB free" in site.operator.fails(f"{promotion.path}/apply")
    assert lineage.prod.accesses() == {0: "production"}
    assert unmet(site.operator.refused(409, f"{promotion.path}/apply")) == {"space"}


def test_a_version_that_holds_more_than_the_plan_is_discarded(site):
    lineage = site.new_lineage(old_app)
    promotion = lineage.plan(setting("Level", 2)).approve()
    with lineage.prod.editing(0) as windows:  # even noise counts
        windows.write(r"\Windows\Temp\stowaway.tmp", "behind the portal's back")

    assert "stowaway.tmp" in site.operator.fails(f"{promotion.path}/apply")
    assert (promotion["state"], promotion["version"]) == ("failed", None)
    assert lineage.prod.accesses() == {0: "production"}
    lineage.assert_nothing_left_on_the_server()


def test_what_is_done_by_hand_after_verifying_must_be_seen_and_accepted(site):
    lineage = site.new_lineage(old_app)
    promotion = lineage.plan(setting("Level", 2)).approve().apply()
    release, capture = f"{promotion.path}/release", f"/versions/{promotion['version']}/capture"
    accept = {"access": "production", "overrides": {**NOT_BOOTED, "hand_over": "Seen"}}
    site.lab.add_device(
        lineage.name, f"{lineage.name}-m", "Build", "maintenance", lineage.prod.name
    )
    site.lab.boot(f"{lineage.name}-m", 1)
    assert "Shut that down" in site.operator.fails(capture)
    site.lab.shut_down(f"{lineage.name}-m")
    assert promotion.gates()["booted"] == "failed"

    with lineage.prod.editing(1) as windows:
        windows.set(APP, {"Level": 3, "Extra": TEST_SQL})
    assert "was changed afterwards" in site.approver.fails(release, **accept)
    assert unmet(site.approver.refused(409, release, **accept)) == {"verified", "untainted"}

    with lineage.prod.editing(1) as windows:
        windows.set(APP, {"Level": 2, "Extra": "harmless"})
    site.operator.do(capture)
    assert unmet(site.approver.refused(409, release, access="production")) == {
        "hand_over",
        "booted",
    }
    with lineage.prod.editing(1) as windows:
        windows.set(APP, {"Slipped in": 1})
    assert "had not been captured" in site.approver.fails(release, **accept)
    assert lineage.prod.accesses()[1] == "maintenance"

    site.approver.do(release, access="test")
    site.lab.boot(f"{lineage.name}-m", 1)
    lineage.sync()
    assert promotion.gates()["booted"] == "passed"
    site.approver.do(release, **accept)
    assert promotion["state"] == "released"
