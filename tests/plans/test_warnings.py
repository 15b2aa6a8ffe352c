import pytest

from portal.changes.reader import Reader
from portal.plans.evidence import is_evident
from portal.plans.likely_values import differing_names
from portal.plans.planner import make_plan
from tests.changes.images import CURRENT_VERSION, PROD, SERVICES, TEST, Disk, plan, source

APP, UNINSTALL = r"SOFTWARE\Vendor\Tool", rf"{CURRENT_VERSION}\Uninstall\Tool"
PACKAGES = rf"{CURRENT_VERSION}\Component Based Servicing\Packages"


def test_picks_that_build_on_what_the_target_lacks_draw_warnings():
    empty = Disk()
    base = empty.copy().set(UNINSTALL, DisplayName="Vendor Tool", DisplayVersion="2").set(APP)
    base.write(r"\Program Files\Vendor\Tool\tool.exe", b"x")
    after = base.copy().set(APP, Start=r'"C:\Program Files\Vendor\Tool\tool.exe" /q')
    assert plan(base, after, base).warnings == []
    older = empty.copy().set(UNINSTALL, DisplayName="Vendor Tool", DisplayVersion="1").set(APP)
    program, file = plan(base, after, older).warnings
    assert program.endswith("Vendor Tool 2 (the target has 1).")
    assert file == f"Names a file from an earlier change, which the target lacks: {APP}:Start."
    both = [source(empty, base), source(base, after, first_id=100)]
    assert make_plan(both, empty.image(), PROD, {}).warnings == []


@pytest.mark.parametrize(
    ("name", "data", "flagged"),
    [
        ("ListOfDDCs", "sql-test1 ddc9", "ddc9"),
        ("DatabaseServer", "db9", "db9"),
        ("LM_LICENSE_FILE", "27000@flex9", "flex9"),
        ("Peers", ["known.corp.example", "other.corp.example"], "other.corp.example"),
        ("Server", "crm-test", "crm-test"),
        ("Server", "crm-test.corp.example", None),
        ("Gateway", "192.168.4.7", "192.168.4.7"),
        ("Exports", r"\\files\testing\out", r"\\files\testing"),
        ("Exports", r"\\files\known\out", None),
        ("Url", "https://in-a-file/", None),
        ("DisplayVersion", "10.1.2.3", None),
        ("UseServer", "true", None),
        ("Server", r"C:\Tool\server.exe", None),
    ],
)
def test_a_host_share_or_address_that_the_target_never_held_is_flagged(name, data, flagged):
    base = Disk().set(APP)
    target = base.copy().set(r"SOFTWARE\Own", A="known.corp.example", B=r"\\files\known")
    target.write(r"\own.ini", b"in-a-file")
    values = [
        {**side, "mail": "mail.corp.example", "crm": f"{crm}.corp.example"}
        for side, crm in ((TEST, "crm-test"), (PROD, "crm-prod"))
    ]
    warnings = plan(base, base.copy().set(APP, {name: data}), target, values=values).warnings
    assert [it.partition(": ")[2] for it in warnings] == [f"{flagged} (in {APP})."] * bool(flagged)


def test_a_manual_step_is_evident_only_in_an_image_that_holds_all_of_it():
    def package(disk, version, state=112):
        return disk.set(rf"{PACKAGES}\Package_for_RollupFix~a~~{version}", CurrentState=state)

    def driver(disk, code):
        disk.set(rf"{SERVICES}\Filter", Type=1, ImagePath=r"System32\drivers\filter.sys")
        return disk.write(r"\Windows\System32\drivers\filter.sys", code)

    def agent(disk, version):
        return disk.set(UNINSTALL, DisplayName="VMware Tools", DisplayVersion=version)

    def evident(disk):
        return [is_evident(step.evidence, Reader(disk.image())) for step in steps]

    base = Disk()
    after = agent(driver(package(base.copy(), "17763.900"), b"new"), "12").write(r"\a.mof", b"x")
    after.write(r"\Windows\System32\wbem\Repository\INDEX.BTR", b"x")
    steps = plan(base, after, base, only=lambda change: True).manual_steps
    assert [step.title for step in steps] == [
        "Drivers: Filter",
        "Hypervisor tools: VMware Tools 12",
        "WMI classes",
        "Windows updates and roles: RollupFix",
    ]
    assert evident(after) == [True, True, False, True]
    wrong = package(package(base.copy(), "17763.800"), "17763.900", state=96)
    assert evident(agent(driver(wrong, b"old"), "11")) == [False] * 4
    assert evident(package(base.copy(), "17763.1000")) == [False, False, False, True]


@pytest.mark.parametrize(
    ("test", "prod", "pairs"),
    [
        ("Server=db-t1;Database=AppTest", "Server=db-p1;Database=App", "db-t1>db-p1 AppTest>App"),
        (r"\\fs1\test\%user%", r"\\fs2\live\%user%", r"\\fs1\test>\\fs2\live"),
        ("a\nhost 10.0.0.1", "host 10.0.1.1\na", "10.0.0.1>10.0.1.1"),
        ("Enabled 1.2.3 lib-1.2.dll {0A1B2C3D-11}", "Disabled 1.2.4 lib-1.3.dll {0A1B2C3D-12}", ""),
    ],
)
def test_only_what_looks_like_a_name_is_suggested_as_a_value(test, prod, pairs):
    assert " ".join(map(">".join, differing_names(test, prod, ("test", "prod")))) == pairs
