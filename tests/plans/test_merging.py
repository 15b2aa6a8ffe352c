from dataclasses import replace
from io import BytesIO

import pyregf
import pytest

from lab.security import descriptor
from portal.plans.codec import pack_operations, unpack_operations
from portal.plans.planner import make_plan
from tests.changes.images import LINK, PROD, SERVICES, Disk, plan, source, typed
from tests.plans.promoting import promoted, resolving

APP = r"SOFTWARE\App"
LOCKED, OPEN = descriptor("O:SYG:SYD:P(A;;GA;;;SY)"), descriptor("O:SYG:SYD:P(A;;GA;;;WD)")


@pytest.fixture
def base():
    return Disk().set(rf"{APP}\Old", Value=1).set(APP, Timeout=30).write(r"\App\old\a.dll", b"a")


def test_a_service_arrives_in_the_targets_own_control_set(base):
    after = base.copy().set(rf"{SERVICES}\Ledger", Type=0x10, Server="sql-test1")
    target = Disk(base.store, control_set=2).set(r"SYSTEM\ControlSet001\Services")
    hive = pyregf.file()
    hive.open_file_object(BytesIO(promoted(base, after, target).image().hives["SYSTEM"].read()))
    service = hive.get_key_by_path(r"ControlSet002\Services\Ledger")
    assert service.get_value_by_name("Server").get_data_as_string() == "sql-prod1"
    assert hive.get_key_by_path(r"ControlSet001\Services\Ledger") is None


def test_values_of_every_type_arrive_unchanged(base):
    values = {f"T{kind}": (kind, b"\1\2\0\0\5") for kind in (*range(12), 0xFFFF0010)}
    result = promoted(base, base.copy().set(APP, values), base)
    assert {name: result.get(APP, name) for name in values} == values


def test_operations_use_the_targets_spelling(base):
    target = Disk(base.store).set(r"SOFTWARE\APP", TIMEOUT=30)
    [operation] = plan(base, base.copy().set(APP, Timeout=60), target).operations
    assert (operation.address.path, operation.address.name) == (r"\APP", "TIMEOUT")


@pytest.mark.parametrize(
    ("choice", "text", "result", "outcome"),
    [
        ("ours", "", 120, "kept_ours"),
        ("theirs", "", 60, "written"),
        ("typed", "0x5A", 90, "written"),
    ],
)
def test_a_conflict_shows_three_sides_and_is_resolved(base, choice, text, result, outcome):
    after, target = base.copy().set(APP, Timeout=60), base.copy().set(APP, Timeout=120)
    made = plan(base, after, target)
    [conflict] = made.conflicts
    assert [side.split()[0] for side in (conflict.base, conflict.ours, conflict.theirs)] == [
        "30",
        "120",
        "60",
    ]
    assert (made.operations, made.outcomes) == ([], {0: "conflict"})
    resolved = plan(base, after, target, resolving(made, choice, text))
    assert target.applied(resolved).get(APP, "Timeout") == typed(result)
    assert (resolved.conflicts[0].resolution, resolved.outcomes) == (choice, {0: outcome})
    assert resolved.digest != made.digest


def test_a_resolution_lapses_when_a_side_changes(base):
    after, target = base.copy().set(APP, Timeout=60), base.copy().set(APP, Timeout=120)
    resolutions = resolving(plan(base, after, target), "theirs")
    assert plan(base, after, target.set(APP, Timeout=121), resolutions).outcomes == {0: "conflict"}


def test_typed_text_is_checked_and_searched(base):
    after, target = (
        base.copy().set(APP, Timeout=60, Db="a"),
        base.copy().set(APP, Timeout=9, Db="b"),
    )
    made = plan(base, after, target, resolving(plan(base, after, target), "typed", "sql-test1"))
    assert ["whole number" in obstacle.reason for obstacle in made.obstacles] == [True]
    assert [leftover.name for leftover in made.leftovers] == ["Db"]


def test_no_secret_shows_in_a_plans_text(base):
    def with_secret(secret):
        disk = base.copy().set(APP, Password=secret, Url=f"https://u:{secret}@host/")
        return disk.write(r"\a.ini", f"pwd={secret}".encode())

    made = plan(with_secret("Otter1"), with_secret("Otter2"), with_secret("Otter3"))
    assert len(made.conflicts) == 3
    assert "Otter" not in repr((made.conflicts, made.warnings, made.obstacles))


def test_subtrees_are_removed_from_the_leaves_up(base):
    result = promoted(base, base.copy().delete(APP).delete(r"\App"), base)
    assert (result.key(APP), result.file(r"\App")) == (None, None)


def test_removing_what_holds_the_targets_own_content_is_one_conflict(base):
    after = base.copy().delete(APP).delete(r"\App")
    target = base.copy().set(rf"{APP}\Old", Own=1).write(r"\App\old\own\b.txt", b"b")
    made = plan(base, after, target)
    assert [conflict.path for conflict in made.conflicts] == [rf"{APP}\Old", r"\App\old"]
    assert "b.txt" in made.conflicts[1].ours
    kept = promoted(base, after, target, resolutions=resolving(made, "ours"))
    assert (kept.read(r"\App\old\own\b.txt"), kept.file(r"\App\old\a.dll")) == (b"b", None)
    gone = promoted(base, after, target, resolutions=resolving(made, "theirs"))
    assert (gone.key(APP), gone.file(r"\App")) == (None, None)


def test_a_folder_and_a_file_can_change_places(base):
    after = base.copy().delete(r"\App\old").write(r"\App\old", b"file")
    assert promoted(base, after, base).read(r"\App\old") == b"file"
    assert promoted(after, base, after).read(r"\App\old\a.dll") == b"a"


def test_missing_parents_get_the_sources_permissions_and_a_warning(base):
    base.key(APP).security = base.file(r"\App").security = LOCKED
    after = base.copy().set(rf"{APP}\Old", New=1).write(r"\App\old\b.dll", b"b")
    result = promoted(base, after, Disk(base.store))
    assert result.key(APP).security == result.file(r"\App").security == LOCKED
    assert "earlier changes" in plan(base, after, Disk(base.store)).warnings[0]


def test_the_target_keeps_its_permissions_and_attributes_unless_those_changed(base):
    after = base.copy().write(r"\App\old\a.dll", b"new", attributes=0x21).set(rf"{APP}\New")
    target = base.copy().write(r"\App\old\a.dll", b"a", security=LOCKED, attributes=0x22)
    target.set(rf"{APP}\New").key(rf"{APP}\New").security = LOCKED
    result = promoted(base, after, target)
    file = result.file(r"\App\old\a.dll")
    assert (file.security, file.attributes, result.read(file.path)) == (LOCKED, 0x23, b"new")
    assert result.key(rf"{APP}\New").security == LOCKED


def test_permissions_are_merged_three_ways(base):
    after, target = base.copy().write(r"\App\old\a.dll", b"new", security=OPEN), base.copy()
    after.key(APP).security, target.key(APP).security = OPEN, LOCKED
    made = plan(base, after, target)
    assert ["Everyone" in conflict.theirs for conflict in made.conflicts] == [True]
    result = promoted(base, after, target, resolutions=resolving(made, "theirs"))
    assert result.key(APP).security == result.file(r"\App\old\a.dll").security == OPEN


def test_a_link_key_is_carried_as_a_link(base):
    after, path = base.copy(), r"\REGISTRY\MACHINE\SYSTEM\ControlSet00{}\Services\A"
    link = after.key(SERVICES).create_subkey("Alias", link=True)
    link.set_value("SymbolicLinkValue", LINK, path.format(1).encode("utf-16-le"))
    key = promoted(base, after, Disk(base.store, control_set=2)).key(rf"{SERVICES}\Alias")
    assert key.is_link
    assert key.value("SymbolicLinkValue").data == path.format(2).encode("utf-16-le")
    assert promoted(after, base, after).key(rf"{SERVICES}\Alias") is None


def test_text_files_are_merged_by_line(base):
    def with_lines(*lines):
        return base.copy().write(r"\a.ini", "\r\n".join(lines).encode("utf-16"))

    before, after = with_lines("a=1", "b", "c=1"), with_lines("a=sql-test1", "b", "c=1")
    result = promoted(before, after, with_lines("a=1", "b", "c=2"))
    assert result.read(r"\a.ini") == "a=sql-prod1\r\nb\r\nc=2".encode("utf-16")
    target = with_lines("a=3", "b", "c=1")
    made = plan(before, after, target)
    assert made.conflicts[0].ours == "a=3\nb\nc=1"
    resolved = plan(before, after, target, resolving(made, "typed", "x\ny"))
    assert target.applied(resolved).read(r"\a.ini") == "x\r\ny".encode("utf-16")


def test_later_sources_build_on_earlier_ones(base):
    bad = base.copy().delete(rf"{APP}\Old").set(APP, Timeout=1).write(r"\App\bad.dll", b"x")
    fixed = base.copy().set(APP, Timeout=60)
    sources = [source(bad, base, PROD), source(base, fixed, first_id=100)]
    made = make_plan(sources, bad.image(), PROD, {})
    result = bad.applied(made)
    assert (result.get(APP, "Timeout"), result.file(r"\App\bad.dll")) == (typed(60), None)
    assert result.get(rf"{APP}\Old", "Value") == typed(1)
    assert len(made.operations) == 4


def test_the_digest_follows_the_writes_and_nothing_else(base):
    after = base.copy().set(APP, Timeout=60, New=1).write(r"\App\old\a.dll", b"new")
    made = plan(base, after, base)
    picked = source(base, after, first_id=500)
    unrelated = base.copy().set(APP, Hotfix=1).write(r"\App\old\a.dll", b"a", modified=99)
    again = make_plan([replace(picked, picks=picked.picks[::-1])], unrelated.image(), PROD, {})
    assert again.digest == made.digest
    assert plan(base, after.copy().set(APP, New=2), base).digest != made.digest
    assert plan(base, after, base.copy().set(APP, New=1)).digest != made.digest
    assert plan(base, after.copy().write(r"\Windows\WinSxS\a_b", b""), base).digest != made.digest
    assert unpack_operations(pack_operations(made.operations)) == made.operations
