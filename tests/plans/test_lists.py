import pytest

from lab.site.windows import formats
from tests.changes.images import (
    CURRENT_VERSION,
    EXPAND_SZ,
    SERVICES,
    SESSION_MANAGER,
    WINDOWS_NT,
    Disk,
    Store,
    plan,
    typed,
)
from tests.plans.promoting import promoted, resolving

ENVIRONMENT = rf"{SESSION_MANAGER}\Environment"
GROUP_POLICY = r"\Windows\System32\GroupPolicy"
POLICY, GPT = rf"{GROUP_POLICY}\Machine\Registry.pol", rf"{GROUP_POLICY}\gpt.ini"
SCRIPTS = rf"{GROUP_POLICY}\Machine\Scripts\scripts.ini"
SHARED = rf"{CURRENT_VERSION}\SharedDLLs"
DLL = r"\Windows\System32\shared.dll"


@pytest.fixture
def store():
    return Store()


def with_policy(store, settings, version, extensions="[{B}{1}]"):
    gpt = f"[General]\r\ngPCMachineExtensionNames={extensions}\r\nVersion={version}\r\n"
    return Disk(store).write(POLICY, formats.policy({"K": settings})).write(GPT, gpt.encode())


@pytest.mark.parametrize(
    ("before", "after", "ours", "merged"),
    [
        ("a;b", "a;b;n", "a;b;own", "a;b;own;n"),
        ("a;b", "n;m;a;b", "own;a;b;", "n;m;own;a;b;"),
        ("a;b", "a;n;b", "b;a;own", "b;a;n;own"),
        ("a;b", "a", "B\\;own;a;b", "own;a"),
        ("a", "a;n", "N;a", "N;a"),
        ("a", r"a;\\fs-test\profiles\bin", "own", r"own;\\fs-prod\users\bin"),
    ],
)
def test_path_is_merged_by_entry(store, before, after, ours, merged):
    disks = [Disk(store).set(ENVIRONMENT, Path=(EXPAND_SZ, it)) for it in (before, after, ours)]
    assert promoted(*disks).get(ENVIRONMENT, "Path") == typed((EXPAND_SZ, merged))


def test_one_entry_can_be_picked_alone(store):
    before, after = (Disk(store).set(ENVIRONMENT, Path=path) for path in ("a;x", "a;b;c"))
    result = promoted(before, after, before, only=lambda change: change.address.element == "c")
    assert result.get(ENVIRONMENT, "Path") == typed("a;x;c")


@pytest.mark.parametrize(
    ("key", "name", "sides"),
    [
        (rf"{WINDOWS_NT}\Winlogon", "Userinit", ("u,", "u,n,", "u,own,", "u,own,n,")),
        (rf"{SERVICES}\A", "DependOnService", (["a"], ["a", "n"], ["own"], ["own", "n"])),
    ],
)
def test_other_lists_keep_their_form(store, key, name, sides):
    *disks, merged = (Disk(store).set(key, {name: side}) for side in sides)
    assert promoted(*disks).get(key, name) == merged.get(key, name)


def test_a_filter_driver_must_exist_in_the_target(store):
    key = r"SYSTEM\CurrentControlSet\Control\Class\Disk"
    before, after = (Disk(store).set(key, UpperFilters=it) for it in (["a"], ["a", "flt"]))
    [obstacle] = plan(before, after, before).obstacles
    assert "driver flt" in obstacle.reason
    assert plan(before, after, before.copy().set(rf"{SERVICES}\FLT", Type=1)).obstacles == []


def test_policy_is_merged_by_record_and_its_version_raised(store):
    before = with_policy(store, {"Idle": 60, "Old": 1}, 3)
    after = with_policy(store, {"Idle": 30, "Db": "sql-test1.corp"}, 5, "[{A}{2}][{B}{1}]")
    target = with_policy(store, {"Own": 1, "Idle": 60, "Old": 1}, 0x20009, "[{B}{1}{3}]")
    settings = {"Own": 1, "Idle": 30, "Db": "sql-prod1.corp"}
    expected = with_policy(store, settings, 0x2000A, "[{A}{2}][{B}{1}{3}]")
    result = promoted(before, after, target)
    assert (result.read(POLICY), result.read(GPT)) == (expected.read(POLICY), expected.read(GPT))
    assert set(plan(before, after, target).outcomes.values()) == {"written"}


def test_a_first_policy_joins_the_targets_own_or_is_created(store):
    before, after = Disk(store), with_policy(store, {"New": 1}, 1)
    result = promoted(before, after, with_policy(store, {"Own": 1}, 7))
    assert result.read(POLICY) == formats.policy({"K": {"Own": 1, "New": 1}})
    assert b"Version=8" in result.read(GPT)
    assert promoted(before, after, before).read(POLICY) == after.read(POLICY)
    assert promoted(after, before, after).file(GROUP_POLICY) is None


def test_deleting_a_setting_that_the_target_sets_is_a_conflict(store):
    before, after = with_policy(store, {}, 1), with_policy(store, {"**del.A": " "}, 2)
    target = with_policy(store, {"A": 1}, 1)
    made = plan(before, after, target)
    assert ([it.ours for it in made.conflicts], made.operations) == (["K:A = 1 (REG_DWORD)"], [])
    result = promoted(before, after, target, resolutions=resolving(made, "theirs"))
    assert result.read(POLICY) == after.read(POLICY)


def test_a_policy_that_the_target_has_broken_is_not_overwritten(store):
    before, after = with_policy(store, {}, 1), with_policy(store, {"A": 1}, 2)
    made = plan(before, after, before.copy().write(POLICY, bytes(64)))
    assert ([obstacle.path for obstacle in made.obstacles], made.operations) == ([POLICY], [])


def test_scripts_are_numbered_anew(store):
    def with_scripts(*scripts):
        lines = (f"{n}CmdLine={it}\n{n}Parameters={to}\n" for n, (it, to) in enumerate(scripts))
        return Disk(store).write(SCRIPTS, formats.utf16("\n[Startup]\n" + "".join(lines)))

    before = with_scripts(("old.cmd", ""), ("a.cmd", ""))
    after = with_scripts(("a.cmd", ""), ("new.cmd", "sql-test1"))
    target = with_scripts(("old.cmd", ""), ("a.cmd", ""), ("own.cmd", "-x"))
    expected = with_scripts(("a.cmd", ""), ("own.cmd", "-x"), ("new.cmd", "sql-prod1"))
    assert promoted(before, after, target).read(SCRIPTS) == expected.read(SCRIPTS)


def counting(store, count, with_app):
    disk = Disk(store).set(SHARED, {f"C:{DLL}": count} if count else {})
    disk = disk.write(DLL, b"dll") if count else disk
    return disk.write(r"\App\app.exe", b"exe") if with_app else disk


def test_a_shared_count_moves_by_the_difference_and_only_once(store):
    result = promoted(
        counting(store, 1, False), counting(store, 2, True), counting(store, 5, False)
    )
    assert result.get(SHARED, f"C:{DLL}") == typed(6)


@pytest.mark.parametrize(("users", "count", "file"), [(1, None, None), (2, typed(1), b"dll")])
def test_a_shared_file_goes_only_with_its_last_user(store, users, count, file):
    target = counting(store, users, True)
    result = promoted(counting(store, 1, True), counting(store, 0, False), target)
    assert (result.get(SHARED, f"C:{DLL}"), result.read(DLL)) == (count, file)
