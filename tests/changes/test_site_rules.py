import pytest

from portal.changes import drafting
from portal.changes.model import Address, Kind, Op
from portal.changes.site_rules import Rule, RuleKind, SiteRules, applying
from tests.changes.images import CURRENT_VERSION, SERVICES, SESSION_MANAGER, Disk, judged

APP = r"SOFTWARE\Vendor\App"


def verdicts(before, after, **patterns):
    rules = [Rule(kind, RuleKind(kind), tuple(them)) for kind, them in patterns.items()]
    with applying(lambda: SiteRules(rules)):
        return {change.address.name: verdict for change, verdict in judged(before, after)}


def test_the_strictest_rule_wins_and_none_frees_what_is_held_back():
    base = Disk().set(APP).set(r"SOFTWARE\Microsoft\Cryptography")
    after = (
        base.copy().set(APP, A=1, B=1, C=1).set(r"SOFTWARE\Microsoft\Cryptography", MachineGuid=1)
    )
    found = verdicts(
        base,
        after,
        noise=[APP, r"SOFTWARE\Microsoft\Cryptography"],
        manual=[f"{APP}:{{A,B}}"],
        identity=[r"SOFTWARE\Wow6432Node\Vendor\App:a"],
    )
    assert {name: (it.change_class, it.rule) for name, it in found.items()} == {
        "A": ("identity", "identity"),
        "B": ("manual", "manual"),
        "C": ("noise", "noise"),
        "MachineGuid": ("identity", "Machine ids"),
    }


def test_a_secret_rule_masks_a_value_and_the_entries_of_a_list():
    environment = rf"{SESSION_MANAGER}\Environment"
    base = Disk().set(environment, Path="a").set(APP)
    after = base.copy().set(environment, Path="a;hidden").set(APP, Seed="hidden")
    found = verdicts(base, after, secret=[APP, f"{environment}:Path"])
    assert {it.change_class for it in found.values()} == {"carry"}
    assert "hidden" not in repr(found)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"Computer\HKEY_LOCAL_MACHINE\SOFTWARE\A" + "\\", r"SOFTWARE\A"),
        (r"HKLM:\SYSTEM\ControlSet002\Services\A : Start", rf"{SERVICES}\A:Start"),
        (r"HKCU\Software\A : (Default)", r"NTUSER\Software\A:"),
        (r' "c:\ProgramData\A\*.log" ', r"\ProgramData\A\*.log"),
        (r"<Services>\A", r"<Services>\A"),
    ],
)
def test_a_path_is_understood_as_windows_and_the_pages_spell_it(typed, meant):
    assert drafting.tidy(typed) == meant


@pytest.mark.parametrize(
    "typed", ["Vendor", r"D:\Logs", r"\\server\share", r"\a:b", r"\a/b", "\\" + "{a,b}" * 30, "\\"]
)
def test_what_could_match_nothing_is_refused(typed):
    with pytest.raises(ValueError, match=r"\.$"):
        drafting.tidy(typed)


def test_a_pattern_that_would_hide_installs_is_found_out():
    wide = [r"\**", r"\Program Files\*", r"SOFTWARE\**:*", "<Services>", r"<CurrentVersion>\Run:*"]
    assert all(map(drafting.swallowed_place, wide))
    assert not any(map(drafting.swallowed_place, [r"\**\*.etl", r"<CurrentVersion>\Run:Agent"]))


def test_a_suggestion_drops_serial_numbers_but_never_a_whole_name():
    def suggested(path, op=Op.ADDED, name=None, is_folder=False):
        area, _, inner = path.partition("\\")
        address = Address(area, f"\\{inner}", name)
        return drafting.narrowest_pattern(Kind.FILE, op, address, is_folder)

    assert suggested(r"\A\run-2026-01-05.log") == r"\A\run-*.log"
    assert suggested(r"\A\20260105.dll") == r"\A\20260105.dll"
    assert suggested(APP, Op.CHANGED, "Seen2024") == f"{APP}:Seen2024"
    assert suggested(r"\A", Op.CHANGED, is_folder=True) is None
    assert suggested(rf"{CURRENT_VERSION}\Run") is None
    assert drafting.without_repeats([APP, f"{APP}:A", rf"{APP}\B", f"{APP}2"]) == [APP, f"{APP}2"]


def test_a_task_is_a_unit_and_two_settings_of_a_service_are_not():
    base = (
        Disk().set(rf"{SERVICES}\Old", Start=2, ErrorControl=1).folder(r"\Windows\System32\Tasks")
    )
    after = base.copy().set(rf"{SERVICES}\Old", Start=3, ErrorControl=0)
    after.write(r"\Windows\System32\Tasks\Tidy", b"<Task/>")
    after.set(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Schedule\TaskCache\Tree\Tidy", Index=1)
    units = {change.address.name or change.path: it.unit for change, it in judged(base, after)}
    assert (units["Start"], units["ErrorControl"]) == ("", "")
    assert units["Index"] == units[r"\Windows\System32\Tasks\Tidy"] == "the task Tidy"
