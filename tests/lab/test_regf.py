import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.regf import Hive
from lab.security import BadDescriptor, descriptor
from tests.lab.regf_reading import (
    bins_of,
    cells_in_use,
    libregf_contents,
    load_bytes,
    own_contents,
    record_kinds,
)

DESCRIPTORS = [descriptor(f"O:BAG:SYD:(A;CI;KA;;;{who})") for who in ("SY", "BA", "BU")]
NAMES = st.sampled_from(["a", "A", "b", "_", "é", "É", "ключ", "КЛЮЧ", "long name " * 9])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map(tuple)
# libregf misreads data of 1 to 3 bytes, even in hives that Windows wrote.
SIZES = st.sampled_from([0, 4, 5, 100, 5000, 16344, 16345, 40000])
EDITS = st.one_of(
    st.tuples(st.just("set"), PATHS, NAMES | st.just(""), st.sampled_from([0, 3, 0x200000]), SIZES),
    st.tuples(st.just("unset"), PATHS, NAMES),
    st.tuples(st.just("delete"), PATHS),
    st.tuples(st.just("protect"), PATHS, st.sampled_from(DESCRIPTORS)),
)


def upper(path):
    return tuple(name.upper() for name in path)


def without_case(contents):
    return {
        upper(path): {name.upper(): value for name, value in values.items()}
        for path, values in contents.items()
    }


def edit_both(hive, model, action, path, *details):
    key = hive.create_key("\\".join(path))
    path = upper(path)
    for depth in range(len(path)):
        model.setdefault(path[: depth + 1], {})
    if action == "set":
        name, kind, size = details
        data = random.Random(size + len(model)).randbytes(size)
        key.set_value(name, kind, data)
        model[path][name.upper()] = (kind, data)
    elif action == "unset" and model[path].pop(details[0].upper(), None):
        key.delete_value(details[0])
    elif action == "protect":
        key.security = details[0]
    elif action == "delete":
        hive.key("\\".join(path[:-1])).delete_subkey(path[-1])
        for gone in [other for other in model if other[: len(path)] == path]:
            del model[gone]


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.lists(EDITS, min_size=5, max_size=40), st.sampled_from([3, 5]))
def test_any_edits_give_what_a_dict_would_hold(tmp_path_factory, edits, minor_version):
    hive, model = Hive.create(minor_version=minor_version), {(): {}}
    for edit in edits:
        edit_both(hive, model, *edit)
    data = hive.flush()

    read = libregf_contents(data)
    assert without_case(read) == model
    assert [upper(path) for path in read] == sorted(model)
    assert own_contents(hive.root) == read
    # Loading would correct any count, parent or ring link that the edits left wrong.
    assert bins_of(load_bytes(tmp_path_factory.getbasetemp(), data).flush()) == bins_of(data)

    for key in hive.root.subkeys():
        hive.root.delete_subkey(key.name)
    assert record_kinds(hive.flush()) == {b"nk": 1, b"sk": 1}


@pytest.mark.parametrize(("minor_version", "leaf"), [(3, b"li"), (5, b"lh")])
def test_a_long_list_splits_and_stays_sorted(minor_version, leaf):
    names = [f"key{number:04}" for number in range(3000)]
    hive = Hive.create(minor_version=minor_version)
    for name in random.Random(1).sample(names, len(names)):
        hive.root.create_subkey(name)

    kinds = record_kinds(hive.flush())
    assert kinds[b"ri"] == 1
    assert kinds[leaf] >= 3
    assert list(libregf_contents(hive.flush()))[1:] == [(name,) for name in names]

    for name in names[:-1]:
        hive.root.delete_subkey(name.upper())
    assert list(libregf_contents(hive.flush())) == [(), (names[-1],)]
    hive.root.delete_subkey(names[-1])
    assert record_kinds(hive.flush()) == {b"nk": 1, b"sk": 1}


def test_names_sort_by_upper_cased_utf16_units(tmp_path):
    in_order = ["a\0b", "SS", "z", "_", "ß", "\ud800", "😀", "\udfff", "\uffee"]
    hive = Hive.create()
    for name in reversed(in_order):
        hive.root.create_subkey(name).set_value(name, 3, b"x")

    loaded = load_bytes(tmp_path, hive.flush())

    assert [key.name for key in loaded.root.subkeys()] == in_order
    assert all(loaded.key(name).value(name) == (3, b"x") for name in in_order)


@pytest.mark.parametrize("data", [b"a", b"ab", b"abc"])
def test_short_data_lies_at_the_start_of_the_offset_field(data):
    hive = Hive.create()
    hive.root.set_value("", 3, data)

    (record,) = (r for r in cells_in_use(hive.flush()).values() if r.startswith(b"vk"))

    assert record[4:12] == bytes([len(data), 0, 0, 0x80]) + data.ljust(4, b"\0")
    assert hive.root.value("") == (3, data)


def test_freed_cells_are_used_again():
    hive = Hive.create()
    sizes = set()
    for _ in range(20):
        for number in range(50):
            hive.create_key(rf"App\{number}").set_value("data", 3, bytes(300))
        hive.root.delete_subkey("App")
        sizes.add(len(hive.flush()))
    assert len(sizes) == 1


def test_the_deepest_tree_that_windows_allows_loads_and_can_be_deleted(tmp_path):
    hive = Hive.create()
    hive.create_key("k\\" * 512)
    loaded = load_bytes(tmp_path, hive.flush())
    loaded.root.delete_subkey("k")
    assert record_kinds(loaded.flush()) == {b"nk": 1, b"sk": 1}


def test_keys_share_one_counted_cell_per_descriptor():
    hive = Hive.create(DESCRIPTORS[0])
    for name in "abc":
        hive.root.create_subkey(name, DESCRIPTORS[1])
    hive.key("c").security = DESCRIPTORS[2]

    cells = {at: r for at, r in cells_in_use(hive.flush()).items() if r.startswith(b"sk")}
    links = {at: struct.unpack_from("<III", record, 4) for at, record in cells.items()}
    assert sorted(count for _, _, count in links.values()) == [1, 1, 2]
    assert all(links[after][1] == at != after for at, (after, _, _) in links.items())
    assert [key.security for key in hive.root.subkeys()] == [DESCRIPTORS[n] for n in (1, 1, 2)]


def test_a_key_keeps_its_class_link_flag_and_cached_maxima(tmp_path):
    hive = Hive.create()
    hive.root.create_subkey("Target", link=True, class_name=b"c\0l\0")
    hive.root.set_value("name", 3, bytes(99))

    loaded = load_bytes(tmp_path, hive.flush())

    assert (loaded.key("target").is_link, loaded.key("target").class_name) == (True, b"c\0l\0")
    root = cells_in_use(hive.flush())[loaded.root.cell]
    assert struct.unpack_from("<4I", root, 52) == (12, 4, 8, 99)


def test_saving_replaces_the_file_under_the_next_sequence_number(tmp_path):
    path, other_link = tmp_path / "SYSTEM", tmp_path / "earlier"
    Hive.create().save(path)
    other_link.hardlink_to(path)

    Hive.load(path).save(path)

    assert struct.unpack_from("<II", other_link.read_bytes(), 4) == (1, 1)
    assert struct.unpack_from("<II", path.read_bytes(), 4) == (2, 2)


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        (lambda key: key.create_subkey(""), ValueError),
        (lambda key: key.create_subkey("a\\b"), ValueError),
        (lambda key: key.create_subkey("x" * 257), ValueError),
        (lambda key: key.create_subkey("a", b"junk"), BadDescriptor),
        (lambda key: key.set_value("x" * 16384, 1, b""), ValueError),
        (lambda key: key.delete_subkey("absent"), KeyError),
        (lambda key: key.delete_value("absent"), KeyError),
    ],
)
def test_a_refused_edit_changes_nothing(edit, error):
    hive = Hive.create()
    before = bins_of(hive.flush())
    with pytest.raises(error):
        edit(hive.root)
    assert bins_of(hive.flush()) == before


@pytest.mark.parametrize("name", ["real/NTUSER_V15", "real/NTUSER_XP", "edge/ManySubkeysHive"])
def test_edits_to_a_real_hive_leave_the_rest_as_it_was(real_hive, tmp_path, name):
    original = real_hive(name)
    hive = load_bytes(tmp_path, original)
    expected = libregf_contents(original)
    for path in random.Random(2).sample(list(expected), 40):
        if path in expected:
            hive.key("\\".join(path)).create_subkey("Added").set_value("v", 3, bytes(20000))
            expected[(*path, "Added")] = {"v": (3, bytes(20000))}
        if len(path) > 1 and path in expected and len(expected) % 2:
            hive.key("\\".join(path[:-1])).delete_subkey(path[-1])
            expected = {p: values for p, values in expected.items() if p[: len(path)] != path}

    assert libregf_contents(hive.flush()) == expected
    assert load_bytes(tmp_path, hive.flush()).healed == []


def test_a_small_edit_to_a_large_hive_changes_few_pages(real_hive, tmp_path):
    before = real_hive("real/SYSTEM_WIN10")
    hive = load_bytes(tmp_path, before)
    hive.create_key(r"ControlSet001\Services\Added").set_value("Start", 4, bytes(4))
    after = hive.flush()

    assert len(after) == len(before)
    changed = sum(
        before[at : at + 4096] != after[at : at + 4096] for at in range(0, len(after), 4096)
    )
    assert 2 <= changed <= 10
