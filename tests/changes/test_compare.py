from dataclasses import replace

import pytest

from lab.regf import damage
from lab.security import descriptor
from lab.site.windows import formats
from portal.changes import codec
from portal.changes.compare import compare
from portal.changes.model import Address, Change, Kind, Op, ValueState
from tests.changes.images import EXPAND_SZ, SERVICES, SESSION_MANAGER, Blob, Disk

ENVIRONMENT = rf"{SESSION_MANAGER}\Environment"
POLICY = r"\Windows\System32\GroupPolicy\Machine\Registry.pol"
LOCKED = descriptor("O:SYG:SYD:P(A;;GA;;;SY)")


def rows(before, after):
    changes = compare(before.image(), after.image())
    return [(c.kind, c.op, c.path, c.address.name) for c in changes]


def elements(before, after):
    return [(c.op, c.address.element) for c in compare(before.image(), after.image())]


def test_keys_values_files_and_permissions_are_compared_parents_first():
    before = Disk().set(r"SOFTWARE\A", Old=1, Kept=2).write(r"\a.txt", b"1").write(r"\b.txt", b"2")
    after = before.copy().set(r"SOFTWARE\A\B", New="x").delete(r"SOFTWARE\A", "Old")
    after.write(r"\a.txt", b"3", security=LOCKED).delete(r"\b.txt").write(r"\c\d.txt", b"")
    after.key(r"SOFTWARE\A").security = LOCKED
    assert rows(before, after) == [
        ("permission", "changed", r"SOFTWARE\A", None),
        ("value", "removed", r"SOFTWARE\A", "Old"),
        ("key", "added", r"SOFTWARE\A\B", None),
        ("value", "added", r"SOFTWARE\A\B", "New"),
        ("file", "changed", r"\a.txt", None),
        ("permission", "changed", r"\a.txt", None),
        ("file", "removed", r"\b.txt", None),
        ("file", "added", r"\c", None),
        ("file", "added", r"\c\d.txt", None),
    ]


def test_each_side_is_read_through_its_own_control_set():
    before = Disk().set(rf"{SERVICES}\Same", Start=2)
    after = Disk(control_set=2).set(rf"{SERVICES}\Same", Start=2, New=1)
    assert rows(before, after) == [
        ("value", "changed", r"SYSTEM\Select", "Current"),
        ("value", "added", r"SYSTEM\ControlSet002\Services\Same", "New"),
    ]
    address = compare(before.image(), after.image())[1].address
    assert address.path == r"\CurrentControlSet\Services\Same"


def test_a_control_set_that_cannot_be_resolved_is_unreadable():
    before = Disk()
    after = before.copy().set(r"SYSTEM\Select", Current=7)
    assert ("key", "unreadable", r"SYSTEM\CurrentControlSet", None) in rows(before, after)


def test_hives_with_equal_ids_are_not_read():
    image = Disk().image()
    unreadable = Blob(b"")
    unreadable.id = image.hives["SYSTEM"].id
    assert compare(image, replace(image, hives={**image.hives, "SYSTEM": unreadable})) == []


def test_hive_files_and_their_logs_are_not_compared_as_files():
    before = Disk().write(r"\Windows\System32\config\SYSTEM", b"1")
    after = before.copy().write(r"\Windows\System32\config\SYSTEM", b"22")
    after.write(r"\Windows\System32\config\SYSTEM.LOG1", b"3")
    assert rows(before, after) == []


@pytest.mark.parametrize("hive", [None, b"not a hive"])
def test_a_lost_hive_is_one_unreadable_change(hive):
    before = Disk().set(r"SOFTWARE\A", Value=1)
    after = before.copy()
    del after.hives["SOFTWARE"]
    if hive:
        after.hives["SOFTWARE"] = hive
    assert rows(before, after) == rows(after, before) == [("key", "unreadable", "SOFTWARE", None)]


def test_damaged_keys_are_not_taken_for_removed():
    before = Disk().set(r"SOFTWARE\A\B", Value=1)
    after = before.copy()
    damage.inject(after.hives["SOFTWARE"], "list_pointer", "A")
    assert {op for _, op, _, _ in rows(before, after)} == {"unreadable"}


def test_the_files_of_an_unreadable_folder_are_not_taken_for_removed():
    before = Disk().write(r"\Data\a.txt", b"1")
    after = before.copy().delete(r"\Data").folder(r"\Data", error=5)
    assert rows(before, after) == rows(after, before) == [("file", "unreadable", r"\Data", None)]
    partly = after.copy().write(r"\Data\a.txt", b"1")
    assert rows(partly, after) == [("file", "unreadable", r"\Data\a.txt", None)]


def test_path_entries_are_changes_of_their_own():
    before = Disk().set(ENVIRONMENT, Path=(EXPAND_SZ, r"C:\a;C:\b;"))
    after = before.copy().set(ENVIRONMENT, Path=(EXPAND_SZ, r'c:\A\;"C:\x;y"'))
    assert elements(before, after) == [("removed", r"C:\b"), ("added", r'"C:\x;y"')]
    assert {row[2:] for row in rows(before, after)} == {
        (ENVIRONMENT.replace("CurrentControlSet", "ControlSet001"), "Path")
    }


@pytest.mark.parametrize("path", [(EXPAND_SZ, r"C:\b;C:\a;C:\c"), r"C:\a;C:\b;C:\c"])
def test_a_list_with_a_new_order_or_type_stays_whole(path):
    before = Disk().set(ENVIRONMENT, Path=(EXPAND_SZ, r"C:\a;C:\b"))
    assert elements(before, before.copy().set(ENVIRONMENT, Path=path)) == [("changed", None)]


def test_policy_records_are_changes_of_their_own():
    before = Disk().write(POLICY, formats.policy({"K": {"A": 1, "B": 1, "C": 1}}))
    after = before.copy().write(POLICY, formats.policy({"K": {"**del.A": " ", "C": 1, "D": 1}}))
    assert elements(before, after) == [("removed", "K:B"), ("changed", "K:A"), ("added", "K:D")]


def test_a_policy_file_that_does_not_parse_stays_whole():
    before = Disk().write(POLICY, formats.policy({"K": {"A": 1}}))
    assert elements(before, before.copy().write(POLICY, bytes(40))) == [("changed", None)]


def test_any_change_survives_packing():
    before = Disk().write(r"\a", b"1")
    after = before.copy().set(r"SOFTWARE\A").write(r"\a", b"2", security=LOCKED)
    address = Address("SYSTEM", "\\\ud800\0", "", "x")
    odd = Change(Kind.VALUE, Op.ADDED, address, None, ValueState(0, b""), "ControlSet002")
    for change in [*compare(before.image(), after.image()), odd]:
        assert codec.unpack(codec.pack(change)) == change
