import hashlib
import json
import lzma

import pytest

from lab.regf import Hive, LoadFailed, damage
from lab.security import descriptor
from tests.lab.regf_reading import bins_of, libregf_contents, load_bytes, own_contents

PROTECTED = descriptor("O:SYG:SYD:P(A;;KA;;;SY)")


@pytest.fixture
def hive():
    hive = Hive.create()
    for number in range(60):  # so that the keys below lie on another page than the root
        hive.create_key(rf"Other\{number}")
    app = hive.create_key("Vendor").create_subkey("App", PROTECTED)
    app.set_value("small", 4, bytes(4))
    app.set_value("large", 3, bytes(40))
    for name in "ABC":
        app.create_subkey(name)
    return hive


@pytest.mark.parametrize(
    ("fault", "repairs", "subkeys_left"),
    [
        ("security_offset", [(r"\Vendor\App", "its permissions, replaced by its parent's")], "ABC"),
        (
            "broken_descriptor",
            [(r"\Vendor\App", "its permissions, replaced by its parent's")],
            "ABC",
        ),
        ("list_pointer", [(r"\Vendor\App", "all its subkeys")], ""),
        ("subkey_count", [], "ABC"),
        ("unsorted", [(r"\Vendor\App", "the subkey A")], "BC"),
        ("cycle", [(r"\Vendor\App", "a subkey that cannot be read")], "BC"),
        ("data_pointer", [(r"\Vendor\App", "1 of its values")], "ABC"),
        ("free_but_referenced", [(r"\Vendor", "a subkey that cannot be read")], None),
    ],
)
def test_loading_heals_a_fault_and_says_what_it_lost(hive, tmp_path, fault, repairs, subkeys_left):
    sound = bins_of(hive.flush())
    damage.inject(hive, fault, r"Vendor\App")
    assert bins_of(hive.flush()) != sound

    healed = load_bytes(tmp_path, hive.flush())

    assert healed.healed == repairs
    app = healed.key(r"Vendor\App")
    assert (app and "".join(key.name for key in app.subkeys())) == subkeys_left
    assert libregf_contents(healed.flush()) == own_contents(healed.root)
    assert bins_of(load_bytes(tmp_path, healed.flush()).flush()) == bins_of(healed.flush())


def test_a_key_with_a_bad_descriptor_takes_its_parents(hive, tmp_path):
    damage.inject(hive, "broken_descriptor", r"Vendor\App")
    healed = load_bytes(tmp_path, hive.flush())
    assert healed.key(r"Vendor\App").security == healed.key("Vendor").security


def test_a_wrong_hash_survives_loading(hive, tmp_path):
    sound = bins_of(hive.flush())
    damage.inject(hive, "wrong_hash", r"Vendor\App")
    assert bins_of(load_bytes(tmp_path, hive.flush()).flush()) == bins_of(hive.flush()) != sound


def test_a_zeroed_page_costs_its_keys_and_leaves_a_sound_hive(hive, tmp_path):
    damage.inject(hive, "zeroed_page", r"Vendor\App")
    healed = load_bytes(tmp_path, hive.flush())
    assert healed.healed
    assert healed.key(r"Vendor\App") is None
    assert libregf_contents(healed.flush()) == own_contents(healed.root)


@pytest.mark.parametrize("fault", ["list_pointer", "unsorted", "cycle", "data_pointer"])
def test_a_fault_that_the_key_cannot_have_is_refused(hive, fault):
    with pytest.raises(ValueError, match="This fault needs"):
        damage.inject(hive, fault, r"Other\1")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "no registry hive"),
        (lambda data: data[:100] + b"x" + data[101:], "base block is damaged"),
        (lambda data: data[:-4096], "shorter"),
        (lambda data: data[:4096] + bytes(len(data) - 4096), "root key"),
    ],
)
def test_a_hive_beyond_repair_does_not_load(hive, tmp_path, spoil, cause):
    with pytest.raises(LoadFailed, match=cause):
        load_bytes(tmp_path, spoil(hive.flush()))


@pytest.mark.parametrize("log_format", ["old", "new"])
def test_edits_left_in_a_log_return_on_load(hive, tmp_path, log_format):
    path = tmp_path / "SYSTEM"
    hive.save(path)
    flushed = own_contents(hive.root)
    hive.create_key("Late").set_value("grows the hive", 3, b"x" * 50_000)

    hive.save_dirty(path, log_format)

    assert libregf_contents(path.read_bytes()) == flushed
    assert own_contents(Hive.load(path).root) == own_contents(hive.root)
    log = tmp_path / "SYSTEM.LOG1"
    log.write_bytes(log.read_bytes()[:-512])
    assert own_contents(Hive.load(path).root) == flushed


def test_the_logs_of_a_clean_hive_are_ignored(hive, tmp_path):
    path = tmp_path / "SYSTEM"
    hive.save(path)
    clean = path.read_bytes()
    hive.create_key("Late")
    hive.save_dirty(path)
    path.write_bytes(clean)
    assert Hive.load(path).key("Late") is None


@pytest.mark.parametrize(
    "name", ["NTUSER", "NewDirtyHive1", "NewDirtyHive2", "OldDirtyHive", "BadBaseBlockHive"]
)
def test_logs_written_by_windows_replay_to_the_known_bins(real_hives, tmp_path, name):
    for file in (real_hives / "dirty").glob(f"{name}.*"):
        (tmp_path / file.stem).write_bytes(lzma.decompress(file.read_bytes()))
    hives = json.loads((real_hives / "manifest.json").read_text())["hives"]
    known = next(entry for entry in hives if entry["file"] == f"dirty/{name}.xz")

    bins = bins_of(Hive.load(tmp_path / name).flush())

    assert hashlib.sha256(bins).hexdigest() == known["after_replay"]["bins_sha256"]


@pytest.mark.parametrize(
    "name", ["real/NTUSER_LARGE", "real/USRCLASS_ODD", "edge/UpcaseHive", "edge/BigDataHive"]
)
def test_loading_a_sound_real_hive_changes_no_byte(real_hive, tmp_path, name):
    assert bins_of(load_bytes(tmp_path, real_hive(name)).flush()) == bins_of(real_hive(name))


@pytest.mark.parametrize("name", ["BadListHive", "WrongOrderHive", "SYSTEM_OVERWRITTEN"])
def test_a_damaged_real_hive_heals_once(real_hive, tmp_path, name):
    healed = load_bytes(tmp_path, real_hive(f"damaged/{name}"))
    assert healed.healed
    assert libregf_contents(healed.flush()).keys() == own_contents(healed.root).keys()
    assert load_bytes(tmp_path, healed.flush()).healed == []
