"""From a long history in test to exactly the wanted changes in prod."""

from datetime import UTC, datetime

from lab.site.windows import boot_and_seal, formats
from lab.site.windows.installing import (
    CURRENT_VERSION,
    SERVICES,
    SESSION_MANAGER,
    add_binary,
    add_package,
    add_product,
    add_service,
    append_to_path,
)
from tests.support.site import NOT_BOOTED, PROD_SQL, TEST_SQL, text, unmet

RUN = rf"{CURRENT_VERSION}\Run"
MEMORY = rf"{SESSION_MANAGER}\Memory Management"
POLICY = r"Windows\System32\GroupPolicy\Machine\Registry.pol"


def install(vendor, version):
    def edit(windows):
        folder = rf"\Program Files\{vendor}\Suite"
        if not windows.path(folder).exists():
            append_to_path(windows, folder)
        add_product(windows, f"{vendor} Suite", version, vendor)
        add_binary(windows, rf"{folder}\suite{version}.dll", version)
        add_service(windows, f"{vendor}Svc", vendor, rf"{folder}\service.exe", version)
        windows.set(rf"SOFTWARE\{vendor}\Suite", {"Version": version, f"Since{version}": 1})

    return edit


def update(revision):
    return lambda windows: add_package(
        windows, "Package_for_RollupFix", f"17763.{revision}.1.9", ["ntdll.dll", "kernel32.dll"]
    )


def set_value(key, **values):
    return lambda windows: windows.set(key, values)


def compare(lineage, before, after):
    versions = lineage.test.versions()
    ids = {"before": versions[before]["id"], "after": versions[after]["id"]}
    return lineage.operator.do("/comparisons", **ids)


def changes(site, comparison, change_class, **only):
    return site.viewer.all(f"/comparisons/{comparison}/changes", **{"class": change_class}, **only)


def forget(lineage, numbers):
    """As after a merge in PVS."""
    with lineage.lab.edit() as state:
        vdisk = state.vdisks[lineage.test.name]
        vdisk.versions = [it for it in vdisk.versions if it.number not in numbers]


def state_of(disk, number):
    """Every file, and every value of SOFTWARE and SYSTEM as libregf reads them."""
    tree = disk.file(number, "")
    files = [it for it in tree.rglob("*") if it.is_file() and it.parent.name != "config"]
    return {str(file.relative_to(tree)): file.read_bytes() for file in files} | {
        f"{hive}\\{key.replace('ControlSet002', 'ControlSet001')}:{name}": value
        for hive in ("SOFTWARE", "SYSTEM")
        for key, values in disk.registry(number, hive).items()
        if not (disk.name.endswith("prod") and key.startswith("ControlSet001"))
        for name, value in values.items()
    }


def test_one_of_three_interleaved_programs_reaches_prod_and_an_update_stays_behind(site):
    def own_way(windows):
        append_to_path(windows, r"\Operations")
        update(2000)(windows)

    lineage = site.new_lineage(prod=own_way, prod_control_set=2)
    test, prod, now = lineage.test, lineage.prod, datetime.now(UTC)
    history = {
        12: [],
        13: [set_value(RUN, Greeter="greeter.exe")],
        14: [install("Alpha", "1"), install("Bravo", "1")],
        15: [install("Charlie", "1"), set_value(MEMORY, FeatureSettingsOverride=72)],
        16: [install("Alpha", "2")],
        17: [install("Bravo", "2"), update(3000), set_value(MEMORY, Tuned=1)],
        18: [install("Charlie", "2")],
        19: [install("Alpha", "3")],
    }
    for number in range(1, 20):
        site.lab.add_version(test.name, now, f"Step {number}", "production")
        if number in history:
            with test.editing(number) as windows:
                for edit in history[number]:
                    edit(windows)
                boot_and_seal(windows, f"TESTER{number}")
    forget(lineage, range(1, 12))
    lineage.sync()

    counts = site.viewer.get(f"/comparisons/{compare(lineage, 0, 12)}")["counts"]
    assert sorted(counts) == ["identity", "noise"]
    only = changes(site, compare(lineage, 12, 13), "carry")
    assert [(it["op"], it["path"], it["name"]) for it in only] == [("added", RUN, "Greeter")]

    months = compare(lineage, 12, 19)
    numbers = {version["id"]: number for number, version in test.versions().items()}
    groups = {
        group["name"]: [numbers[id] for id in group["versions"]]
        for group in site.viewer.all(f"/comparisons/{months}/groups")
    }
    assert groups == {
        "Alpha Suite": [14, 16, 19],
        "Bravo Suite": [14, 17],
        "Charlie Suite": [15, 18],
        "Windows": [13, 15],
    }
    # The update casts doubt on what came with it, and not on the rest of the range.
    assert [it["name"] for it in changes(site, months, "noise", q="Unattributed")] == ["Tuned"]

    def pick(**selection):
        return site.operator.do("/change-sets", title="Bravo", comparison=months, **selection)

    def refusal(**selection):
        body = {"title": "Bravo", "comparison": months, **selection}
        return site.operator.refused(422, "/change-sets", **body)["detail"]

    assert "Check its name" in refusal(groups=["Brave Suite"])
    assert "Check its path" in refusal(subtrees=[r"\Program Files\Brav"])
    assert "never carried" in refusal(changes=[changes(site, months, "identity")[0]["id"]])
    torn = pick(groups=["Bravo Suite"], without={"subtrees": [r"c:\windows\installer\ "]})
    (warning,) = site.viewer.get(f"/change-sets/{torn}")["warnings"]
    assert warning.startswith("Only part of Bravo Suite is picked")
    assert r"Left out: \Windows\Installer" in warning

    bravo = pick(groups=["bravo suite"])
    in_one_version = site.operator.do(
        "/change-sets", title="Bravo 2", comparison=compare(lineage, 16, 17)
    )
    forget(lineage, range(12, 19))
    lineage.sync()
    too_early = lineage.plan_of(in_one_version)
    assert any("Bravo Suite 1 (the target lacks it)" in it for it in too_early["warnings"])
    assert [it["title"] for it in too_early["manual_steps"]] == [
        "Windows updates and roles: RollupFix"
    ]

    promotion = lineage.plan_of(bravo)
    assert (promotion["warnings"], promotion["manual_steps"]) == ([], too_early["manual_steps"])
    promotion.approve().apply()
    source, before, after = state_of(test, 19), state_of(prod, 0), state_of(prod, 1)
    path = rf"{SESSION_MANAGER.replace('CurrentControlSet', 'ControlSet001')}\Environment:Path"
    assert text(after.pop(path)).endswith(r";C:\Operations;C:\Program Files\Bravo\Suite")
    arrived = {place: it for place, it in after.items() if before.get(place) != it}
    marks = ("bravo", formats.guid("Bravo Suite").lower(), formats.filler("Bravo Suite", 3).hex())
    products = {
        place.partition(":")[0]
        for place, it in source.items()
        if place.endswith("Name") and text(it) == "Bravo Suite"
    }
    assert arrived == {
        place: it
        for place, it in source.items()
        if any(mark in place.lower() for mark in marks) or place.partition(":")[0] in products
    }
    assert len(arrived) > 20
    assert f"{SERVICES}\\BravoSvc:Start".replace("CurrentControlSet", "ControlSet001") in arrived
    assert before.keys() - after.keys() == {path}

    def capture_after(edit):
        with prod.editing(1) as windows:
            edit(windows)
        site.operator.do(f"/versions/{promotion['version']}/capture")
        return promotion.gates()["manual_steps"]

    release = {"access": "production", "overrides": NOT_BOOTED}
    assert unmet(site.approver.refused(409, f"{promotion.path}/release", **release)) == {
        "manual_steps"
    }
    assert capture_after(update(2500)) == "failed"
    assert capture_after(update(3000)) == "passed"
    promotion.release(hand_over="The update")
    assert lineage.plan_of(bravo)["operation_count"] == 0


def test_names_arrive_as_prods_wherever_they_stand_and_one_in_a_dll_blocks(site):
    def names(ddc, sql):
        def edit(windows):
            windows.set(r"SOFTWARE\Citrix\VirtualDesktopAgent", {"ListOfDDCs": f"{ddc} {ddc}0"})
            windows.set(r"SOFTWARE\Wow6432Node\ODBC\ODBC.INI\Sales", {"Server": sql})
            windows.set(r"SOFTWARE\Vendor\App", {"Servers": [sql, "", "other"]})
            windows.write(r"\Oracle\tnsnames.ora", f"# é\n(HOST = {sql})\r\n".encode("cp1252"))
            windows.write(r"\Oracle\sources.xml", formats.utf16(f'<é host="{sql}" />\n'))
            windows.write(f"\\{POLICY}", formats.policy({r"Software\Policies\App": {"Db": sql}}))

        return edit

    def broker(name):
        return set_value(r"SOFTWARE\Vendor\Agent", Broker=f"https://{name}:8080/", Mode=name[4:8])

    def in_test(windows):
        names("ddc-test1", TEST_SQL)(windows)
        windows.set(r"SOFTWARE\Vendor\App", {"Reports": r"\\forgotten\reports"})
        add_binary(windows, r"\Oracle\client.dll", "1", f"Server={TEST_SQL}")

    lineage = site.new_lineage(broker("ddc-test1"), broker("ddc-prod1"))
    ends = [disk.versions()[0]["id"] for disk in (lineage.test, lineage.prod)]
    across = site.operator.do("/comparisons", before=ends[0], after=ends[1])
    suggested = site.viewer.all(f"/comparisons/{across}/suggested-values")
    assert {"test": "ddc-test1", "prod": "ddc-prod1"} in [it["texts"] for it in suggested]

    def upload(client, *lines):
        table = "\r\n".join(["Name;Test;Prod;Lineage", *lines]).encode("utf-8-sig")
        return client.request("POST", "/values/import", data=table)

    good = f"ddc;ddc-test1;ddc-prod1;{lineage.name}"
    assert upload(site.operator, good).status_code == 403
    assert "Line 3: no lineage" in upload(site.admin, good, "a;b;c;nobody").json()["detail"]
    assert upload(site.admin, good).json() == {"changed": 2}
    assert "ddc-test1" not in str(site.viewer.all(f"/comparisons/{across}/suggested-values"))

    blocked = lineage.plan(in_test)
    (leftover,) = blocked["leftovers"]
    assert (leftover["path"], leftover["where"][:14]) == (r"\Oracle\client.dll", "UTF-16 at byte")
    approval = {"digest": blocked["digest"]}
    assert unmet(site.approver.refused(409, f"{blocked.path}/approve", **approval)) == {"leftovers"}
    assert any(r"\\forgotten\reports" in it and "ddc-test10" in it for it in blocked["warnings"])

    comparison = site.viewer.get(f"/change-sets/{blocked['change_sets'][0]}")["comparison"]
    without = {"subtrees": [leftover["path"]]}
    rest = site.operator.do("/change-sets", title="Names", comparison=comparison, without=without)
    lineage.plan_of(rest).approve().apply()
    site.lab.add_version(lineage.test.name, datetime.now(UTC), "As prod should be", "production")
    with lineage.test.editing(2) as windows:
        names("ddc-prod1", PROD_SQL)(windows)
    expected, after = state_of(lineage.test, 2), state_of(lineage.prod, 1)
    for place in (
        r"SOFTWARE\Wow6432Node\ODBC\ODBC.INI\Sales:Server",
        r"SOFTWARE\Vendor\App:Servers",
        "Oracle/tnsnames.ora",
        "Oracle/sources.xml",
        POLICY.replace("\\", "/"),
    ):
        assert after[place] == expected[place]
    controllers = after[r"SOFTWARE\Citrix\VirtualDesktopAgent:ListOfDDCs"]
    assert (controllers[0], text(controllers)) == (1, "ddc-prod1 ddc-test10")
    assert "Oracle/client.dll" not in after
