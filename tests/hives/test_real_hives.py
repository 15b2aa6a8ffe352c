"""Hives that Windows wrote, against the figures that other readers agree on."""

import hashlib
import json
from collections import Counter

import pytest

from lab.regf import Hive as LabHive
from lab.regf import damage
from portal.hives import Hive, diff, fold, replay, scan
from tests.conftest import REAL_HIVES
from tests.hives import samples

_MANIFEST_FILE = REAL_HIVES / "manifest.json"
MANIFEST = json.loads(_MANIFEST_FILE.read_text()) if _MANIFEST_FILE.exists() else {}
HIVES = {entry["file"]: entry for entry in MANIFEST.get("hives", [])}


def each_hive(wanted):
    entries = [pytest.param(entry, id=name) for name, entry in HIVES.items() if wanted(entry)]
    return pytest.mark.parametrize("entry", entries)


@pytest.fixture
def read(real_hive):
    return lambda entry: real_hive(entry["file"].removesuffix(".xz"))


@pytest.fixture
def replayed(read):
    return lambda entry: replay(read(entry), [read(log) for log in entry.get("logs", [])])


@each_hive(lambda entry: entry["condition"] != "damaged")
def test_a_sound_hive_gives_its_counts_and_no_alarm(entry, read):
    index = scan(read(entry))
    assert index.status == entry["condition"]
    assert (index.keys, index.values) == (entry["keys"], entry["values"])
    assert not [f for f in index.findings if f.severity != "note" or f.loses_data]
    assert not list(diff(index, index))


@each_hive(lambda entry: entry["file"].startswith("edge/") or "NTUSER_XP" in entry["file"])
def test_every_key_and_value_is_found_by_name(entry, read):
    hive = Hive(read(entry))
    contents = samples.looked_up_contents(hive.root)
    assert len(contents) == entry["keys"] + entry["values"]
    for (path, name), content in contents.items():
        key = hive.key(path)
        assert key is not None
        assert name is None or key.value(name)[1:] == content


@pytest.mark.parametrize("name", ["real/NTUSER_LARGE", "real/NTUSER_XP", "edge/BigDataHive"])
def test_names_and_binary_data_read_as_libregf_reads_them(name, real_hive):
    data = real_hive(name)
    own, peer = samples.looked_up_contents(Hive(data).root), samples.libregf_contents(data)
    assert own.keys() == peer.keys()
    values = {address: own[address] for address in own if address[1] is not None}
    binary = [a for a, (kind, raw) in values.items() if kind == samples.BINARY and len(raw) > 3]
    assert [own[address] for address in binary] == [peer[address] for address in binary] != []


KNOWN_DAMAGE = {
    "BadBaseBlockHive": {("bad_base_block", "\\")},
    "BadListHive": {("bad_subkey_list", r"\2")},
    "DuplicateSubkeysHive": {("duplicate_key", r"\key_with_many_subkeys")},
    "GarbageHive": {("bad_base_block", "\\")},
    "HealedHive": {("wrong_security_count", "\\")},
    "SYSTEM_OVERWRITTEN": {("bad_bin", "\\"), ("bad_key", r"\ControlSet001\Services")},
    "TruncatedHive": {("truncated", "\\"), ("bad_subkey_list", r"\key_with_many_subkeys")},
    "WrongOrderHive": {("wrong_order", r"\1"), ("wrong_order", r"\2")},
}


@each_hive(lambda entry: entry["condition"] == "damaged")
def test_a_damaged_hive_is_caught_with_its_path(entry, read):
    data = read(entry)
    index = scan(data)
    assert index.status == "damaged"
    assert KNOWN_DAMAGE[entry["file"].split("/")[1].removesuffix(".xz")] <= samples.alarms(data)
    if reachable := entry.get("reachable_by_notatin_alone"):
        assert {"keys": index.keys, "values": index.values} == reachable


@each_hive(lambda entry: "after_replay" in entry)
def test_replay_gives_the_expected_bins(entry, replayed):
    data, expected = replayed(entry), entry["after_replay"]
    bins = data[4096 : 4096 + int.from_bytes(data[40:44], "little")]
    assert hashlib.sha256(bins).hexdigest() == expected["bins_sha256"]
    index = scan(data)
    assert (index.status, index.keys, index.values) == (
        "clean",
        expected["keys"],
        expected["values"],
    )


@each_hive(lambda entry: "logs" in entry and "after_replay" not in entry)
def test_unusable_logs_change_nothing(entry, read, replayed):
    assert replayed(entry) == read(entry)


@pytest.mark.parametrize(
    ("dirty", "recovered"),
    [
        ("NewDirtyHive1", "NewDirtyHive_recovered_by_Windows10"),
        ("NewDirtyHive2", "NewDirtyHive_recovered_by_Windows10"),
        ("OldDirtyHive", "OldDirtyHive_recovered_by_Windows7"),
    ],
)
def test_replay_agrees_with_windows(dirty, recovered, real_hive, replayed):
    assert not samples.changes(
        replayed(HIVES[f"dirty/{dirty}.xz"]), real_hive(f"dirty/{recovered}")
    )


@pytest.mark.parametrize("pair", MANIFEST.get("pairs", []), ids=lambda pair: pair["before"])
def test_a_pair_gives_its_figures(pair, read, replayed):
    before = HIVES[pair["before"]]
    found = samples.changes(read(before), replayed(HIVES.get(pair["after"], before)))
    one_sided = {path for kind, _, path, _ in found if kind == "key"}
    counts = Counter(
        f"{kind}s_{op}" for kind, op, path, _ in found if kind == "key" or path not in one_sided
    )
    figures = {name: count for name, count in pair.items() if isinstance(count, int)}
    assert {name: counts[name] for name in figures} == figures


@pytest.mark.parametrize("fault", damage.FAULTS)
def test_a_fault_injected_into_a_real_hive_is_named_and_removes_nothing(fault, real_hive):
    path, sound = r"\Control Panel\Desktop", real_hive("real/NTUSER_V15")
    hive = LabHive(sound)
    damage.inject(hive, fault, path)
    data = hive.flush()
    named = {fold(found) for _, found in samples.alarms(data)}
    # A zeroed key has lost its name, and so may the keys above it that shared its page.
    assert named & {fold(path), *([r"\CONTROL PANEL"] if fault == "zeroed_page" else [])}
    assert {op for _, op, _, _ in samples.changes(sound, data)} <= {"unreadable"}
