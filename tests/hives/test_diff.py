import random

import pytest

from lab.regf import damage, layout
from portal.hives import Value, diff, scan
from tests.hives import samples
from tests.hives.samples import APP, BINARY, LOCKED, SZ, changes, sample, text


@pytest.fixture
def hive():
    return sample()


@pytest.mark.parametrize("seed", range(30))
def test_random_edits_differ_as_libregf_sees_them(seed):
    chance, hive = random.Random(seed), sample(minor_version=(3, 5)[seed % 2])
    samples.edit_at_random(hive, chance, 20)
    before = hive.flush()
    samples.edit_at_random(hive, chance, chance.choice([1, 3, 40]))
    after = hive.flush()
    expected = samples.dictionary_diff(*map(samples.libregf_contents, (before, after)))
    assert samples.content_ops(diff(scan(before), scan(after))) == expected


def test_layout_format_and_letter_case_make_no_difference():
    other = sample(minor_version=3)
    app = other.key(APP)
    app.delete_value("Server")
    app.set_value("SERVER", SZ, text("sql-test"))
    app.delete_subkey("Beta")
    app.create_subkey("BETA").set_value("name", SZ, text("Beta"))
    assert changes(sample().flush(), other.flush()) == []


@pytest.mark.parametrize("size", [1, 4, 5, 16_344, 16_345, 50_001])
def test_a_change_of_the_last_bit_or_of_length_alone_is_seen(hive, size):
    versions = []
    for data in (bytes(size), bytes(size - 1) + b"\1", bytes(size + 1)):
        hive.key(APP).set_value("Data", BINARY, data)
        versions.append(hive.flush())
    for after in versions[1:]:
        assert changes(versions[0], after) == [("value", "changed", APP, "Data")]


def test_a_difference_carries_both_sides(hive):
    before = scan(hive.flush())
    hive.key(APP).set_value("Server", BINARY, text("sql-test"))
    [difference] = diff(before, scan(hive.flush()))
    assert difference.before == Value("Server", SZ, text("sql-test"))
    assert difference.after == Value("Server", BINARY, text("sql-test"))


def test_a_subtree_is_listed_whole_with_parents_first(hive):
    before = hive.flush()
    hive.create_key(r"\New\B").set_value("", SZ, text("b"))
    hive.create_key(r"\New\A\Deep")
    expected = [
        ("key", r"\New", None),
        ("key", r"\New\A", None),
        ("key", r"\New\A\Deep", None),
        ("key", r"\New\B", None),
        ("value", r"\New\B", ""),
    ]
    after = hive.flush()
    assert changes(before, after) == [(kind, "added", *rest) for kind, *rest in expected]
    assert changes(after, before) == [(kind, "removed", *rest) for kind, *rest in expected]


def test_a_key_that_moves_down_a_level_is_seen(hive):
    other = sample()
    hive.create_key(r"\Top\B")
    hive.create_key(r"\Top\A")
    other.create_key(r"\Top\A\B")
    assert changes(hive.flush(), other.flush()) == [
        ("key", "added", r"\Top\A\B", None),
        ("key", "removed", r"\Top\B", None),
    ]


def test_permissions_link_flags_and_classes_are_compared(hive):
    before = scan(hive.flush())
    hive.key(rf"{APP}\Beta").security = LOCKED
    vendor = hive.key(r"\Vendor")
    for name in ("Classy", "Link"):
        vendor.delete_subkey(name)
        vendor.create_subkey(name)
    found = list(diff(before, scan(hive.flush())))
    assert [(d.kind, d.op, d.path) for d in found] == [
        ("permission", "changed", rf"{APP}\Beta"),
        ("key", "changed", r"\Vendor\Classy"),
        ("key", "changed", r"\Vendor\Link"),
    ]
    assert found[0].after.security == LOCKED != found[0].before.security


def test_subtrees_at_different_paths_can_be_compared(hive):
    data = hive.flush()
    assert changes(data, data, r"\services\SERVICE0001", r"\Services\Service0006") == [
        ("value", "changed", "\\", "ImagePath")
    ]
    assert changes(data, data, r"\Absent", rf"{APP}\Beta") == [
        ("key", "added", "\\", None),
        ("value", "added", "\\", "Name"),
    ]
    assert changes(data, data, r"\Absent", r"\Absent\Too") == []


@pytest.mark.parametrize("fault", damage.FAULTS)
def test_damage_is_never_a_removal_or_an_addition(hive, fault):
    sound = hive.flush()
    damage.inject(hive, fault, APP)
    damaged = hive.flush()
    for pair in ((sound, damaged), (damaged, sound), (damaged, damaged)):
        assert {op for _, op, _, _ in changes(*pair)} == {"unreadable"}


def test_real_changes_beside_damage_are_still_seen(hive):
    sound = hive.flush()
    hive.key(rf"{APP}\Gamma").set_value("Name", SZ, text("changed"))
    hive.create_key(rf"{APP}\New")
    damage.inject(hive, "free_but_referenced", rf"{APP}\Beta")
    assert changes(sound, hive.flush()) == [
        ("key", "unreadable", APP, None),
        ("key", "unreadable", rf"{APP}\Beta", None),
        ("value", "changed", rf"{APP}\Gamma", "Name"),
        ("key", "added", rf"{APP}\New", None),
    ]


def test_an_overwritten_name_is_no_rename(hive):
    sound = hive.flush()
    found = changes(sound, sound.replace(b"Gamma", b"Ga\x9fma"))
    assert {op for _, op, _, _ in found} == {"unreadable"}


@pytest.mark.parametrize("step", [1, -1])
def test_a_list_that_belongs_to_another_key_is_not_believed(hive, step):
    thief, owner = [hive.key(r"\Services\Service0001"), hive.key(APP)][::step]
    sound = hive.flush()
    for field in (layout.SUBKEY_LIST, layout.SUBKEY_COUNT):
        hive.cells.set(thief.cell, field, hive.cells.get(owner.cell, field))
    assert {op for _, op, _, _ in changes(sound, hive.flush())} == {"unreadable"}


def test_a_root_behind_damage_is_unreadable(hive):
    sound = hive.flush()
    damage.inject(hive, "list_pointer", r"\Vendor")
    unreadable = [("key", "unreadable", "\\", None)]
    assert changes(sound, hive.flush(), APP, APP) == unreadable
    assert changes(sound, sound[:4096]) == unreadable
