from dataclasses import replace

import pytest

from lab.regf import damage
from portal.plans.planner import make_plan
from tests.changes.images import (
    CURRENT_VERSION,
    PROD,
    SERVICES,
    SESSION_MANAGER,
    Blob,
    Disk,
    judged,
    plan,
    source,
)

APP, FILE = r"SOFTWARE\App", r"\App\a.dll"
SERVICING = rf"{CURRENT_VERSION}\Component Based Servicing"


@pytest.fixture
def base():
    return Disk().set(rf"{APP}\Sub", Value=1).write(FILE, b"old")


def stops(made):
    return [(obstacle.gate, obstacle.path) for obstacle in made.obstacles]


def test_identity_manual_and_other_control_sets_are_held_back_even_when_picked(base):
    after = base.copy().set(r"SOFTWARE\Microsoft\Cryptography", MachineGuid="x")
    after.set(rf"{SERVICING}\Packages\Package_for_KB5005030~amd64", CurrentState=112)
    after.set(r"SYSTEM\ControlSet002\Services", Start=1)
    target = Disk(base.store, control_set=2)
    made = plan(base, after, target, only=lambda change: change.kind == "value")
    assert (made.operations, list(made.outcomes.values())) == ([], ["held_back"] * 3)
    assert [step.title for step in made.manual_steps] == ["Windows updates and roles: KB5005030"]


def test_noise_is_carried_on_request(base):
    after = base.copy().write(r"\Windows\Temp\a.txt", b"x")
    assert plan(base, after, base).operations == []
    assert len(plan(base, after, base, only=lambda change: True).operations) == 2


def test_nothing_is_written_through_a_link_of_the_target(base):
    after = base.copy().set(rf"{APP}\Sub", New=1).write(r"\App\b.dll", b"b").delete(FILE)
    target = Disk(base.store).folder(r"\App", attributes=0x410, reparse=b"elsewhere")
    target.key("SOFTWARE").create_subkey("App", link=True)
    made = plan(base, after, target)
    assert {path for _, path in stops(made)} == {FILE, r"\App\b.dll", rf"{APP}\Sub:New"}
    assert (made.operations, set(made.outcomes.values())) == ([], {"blocked"})


@pytest.mark.parametrize(
    "path", [r"\App\..\x", r"\App\a.dll:stream", r"\App\a/b", r"\App\x.", r"\App\NUL.txt", r"\\x\y"]
)
def test_paths_that_windows_would_read_otherwise_are_refused(base, path):
    picked = source(base, base.copy().write(r"\App\x", b"x"))
    [pick] = picked.picks
    change = replace(pick.change, address=replace(pick.change.address, path=path))
    picked = replace(picked, picks=[replace(pick, change=change)])
    made = make_plan([picked], base.image(), PROD, {})
    assert (made.operations, stops(made)) == ([], [("conflicts", path)])


@pytest.mark.parametrize(
    ("theirs", "ours", "gate", "cause"),
    [
        ({}, {"links": 2}, "conflicts", "hard link"),
        ({"streams": "Zone.Identifier"}, {}, "conflicts", "alternate data streams"),
        ({"reparse": b"elsewhere"}, {}, "conflicts", "junction or symbolic link"),
        ({"error": 5}, {}, "corruption", "could not be read in the source"),
        ({}, {"error": 1392}, "corruption", "Win32 error 1392"),
        ({"security": b"\1\2\3"}, {}, "corruption", "not a valid security descriptor"),
    ],
)
def test_a_file_that_cannot_be_written_safely_blocks_by_name(base, theirs, ours, gate, cause):
    after, target = (
        base.copy().write(FILE, b"new", **theirs),
        base.copy().write(FILE, b"old", **ours),
    )
    made = plan(base, after, target)
    assert stops(made) == [(gate, FILE)]
    assert cause in made.obstacles[0].reason


def test_missing_contents_block_unless_the_target_has_the_file(base):
    after = base.copy().write(FILE, b"new")
    del base.store[after.file(FILE).sha256]
    assert stops(plan(base, after, base)) == [("conflicts", FILE)]
    assert plan(base, after, after).outcomes == {0: "already_there"}


@pytest.mark.parametrize(
    ("path", "data"), [(r"\a.config", bytes(50)), (r"\Registry.pol", b"PReg\1\0\0\0[")]
)
def test_a_corrupt_file_is_not_carried(base, path, data):
    assert stops(plan(base, base.copy().write(path, data), base)) == [("corruption", path)]


def test_a_key_that_is_damaged_in_the_source_blocks(base):
    after = base.copy().set(APP, New=1)
    damage.inject(after.hives["SOFTWARE"], "list_pointer", "App")
    made = plan(base, after, base, only=lambda change: change.op != "unreadable")
    assert stops(made) == [("corruption", APP)]


def test_pending_servicing_in_the_source_blocks(base):
    after = base.copy().set(rf"{SERVICING}\RebootPending").set(APP, New=1)
    assert stops(plan(base, after, base)) == [("reboot", rf"{SERVICING}\RebootPending")]


def test_a_pending_rename_blocks_only_a_picked_file(base):
    def renaming(path):
        renames = [r"\??\C:\Temp\x.tmp", "", r"\??\C:\Temp\y.tmp", rf"!\??\C:{path}"]
        disk = base.copy().write(FILE, b"new")
        return disk.set(SESSION_MANAGER, PendingFileRenameOperations=renames)

    assert stops(plan(base, renaming(FILE.upper()), base)) == [("reboot", FILE)]
    made = plan(base, renaming(r"\Other.dll"), base)
    assert (stops(made), len(made.warnings), len(made.operations)) == ([], 1, 1)


@pytest.mark.parametrize("fault", ["list_pointer", "wrong_hash"])
def test_damage_blocks_only_in_a_hive_that_is_written(base, fault):
    target = base.copy()
    damage.inject(target.hives["SOFTWARE"], fault, "App")
    [(gate, path)] = stops(plan(base, base.copy().set(r"SOFTWARE\Other"), target))
    assert (gate, path.startswith(APP)) == ("corruption", True)
    assert stops(plan(base, base.copy().set(rf"{SERVICES}\Other"), target)) == []


def test_a_sound_dirty_hive_only_warns(base, tmp_path):
    path, image = tmp_path / "SOFTWARE", base.image()
    base.hives["SOFTWARE"].save(path)
    base.hives["SOFTWARE"].save_dirty(path)
    dirty = replace(image, hives={**image.hives, "SOFTWARE": Blob(path.read_bytes())})
    made = make_plan([source(base, base.copy().set(APP, New=1))], dirty, PROD, {})
    assert (stops(made), len(made.operations)) == ([], 1)
    assert "not flushed" in made.warnings[0]


def test_a_target_without_the_hive_blocks(base):
    target = base.copy()
    del target.hives["SOFTWARE"]
    assert stops(plan(base, base.copy().set(APP, New=1), target)) == [("corruption", f"{APP}:New")]


def test_a_service_picked_without_its_binary_draws_a_warning(base):
    after = (
        base.copy().set(rf"{SERVICES}\A", ImagePath=r"C:\App\a.exe -k").write(r"\App\a.exe", b"")
    )
    assert plan(base, after, base).warnings == []
    [warning] = plan(base, after, base, only=lambda change: change.kind != "file").warnings
    assert warning.startswith("Names a file that the target lacks")


@pytest.mark.parametrize(
    "fault", ["list_pointer", "wrong_hash", "data_pointer", "security_offset", "subkey_count"]
)
def test_damage_that_both_sides_share_does_not_block_the_default_pick(base, fault):
    base.set(APP, Text="long enough")
    before, after = base.copy(), base.copy().set(APP, New=1).set(r"SOFTWARE\Other", New=1)
    damage.inject(after.hives["SOFTWARE"], fault, "App")
    assert "corruption" in dict(stops(plan(before, after, base)))

    damage.inject(before.hives["SOFTWARE"], fault, "App")
    made = plan(before, after, base)
    assert (stops(made), len(made.operations)) == ([], 3)
    rules = {verdict.rule for change, verdict in judged(before, after) if change.op == "unreadable"}
    assert rules == {"Same damage on both sides"}


def test_no_id_or_text_of_a_plan_can_confirm_a_guessed_secret(base):
    after = base.copy().set(APP, Password="hunter2", Blob=b"sql-test1").write(r"\a.ini", b"pwd=x")
    target = base.copy().set(APP, Password="other")

    def ids():
        made = plan(base, after, target)
        return {made.digest, made.conflicts[0].id, made.leftovers[0].id}

    here = ids()
    assert ids() == here
    base.store.naming_key = b"the key of another site"
    assert ids().isdisjoint(here)
    assert after.file(r"\a.ini").sha256[:8] not in repr([it for _, it in judged(base, after)])
