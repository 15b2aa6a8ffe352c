import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from lab.regf import Hive as LabHive
from lab.regf import damage, layout, values
from lab.regf.subkeys import Subkeys
from lab.security import descriptor
from portal.hives import NotAHive, findings, scan
from tests.hives.samples import APP, BINARY, LOCKED, alarms, changes, libregf_contents, sample

NOWHERE = damage.NOWHERE


@pytest.mark.parametrize("minor_version", [3, 5])
def test_a_sound_hive_has_no_findings_and_the_counts_of_libregf(minor_version):
    data = sample(minor_version, services=1200).flush()
    index, names = scan(data), [name for _, name in libregf_contents(data)]
    assert (index.status, index.findings) == ("clean", [])
    assert (index.keys, index.values) == (names.count(None), len(names) - names.count(None))


@pytest.mark.parametrize(
    ("fault", "kind", "loses_data"),
    [
        ("security_offset", "bad_security", True),
        ("broken_descriptor", "bad_security", True),
        ("list_pointer", "bad_subkey_list", True),
        ("subkey_count", "wrong_subkey_count", False),
        ("unsorted", "wrong_order", True),
        ("wrong_hash", "wrong_hash", False),
        ("cycle", "cycle", True),
        ("data_pointer", "bad_value_data", True),
        ("free_but_referenced", "bad_key", True),
    ],
)
def test_an_injected_fault_is_the_only_alarm_and_names_its_key(fault, kind, loses_data):
    hive = sample()
    damage.inject(hive, fault, APP)
    index = scan(hive.flush())
    [finding] = [finding for finding in index.findings if finding.severity != "note"]
    assert (index.status, finding.kind, finding.path) == ("damaged", kind, APP)
    assert finding.loses_data == loses_data
    assert finding.at_load.startswith("Windows")


def test_a_zeroed_page_is_traced_to_the_keys_that_it_cuts_off():
    hive = sample(services=400)
    damage.inject(hive, "zeroed_page", r"\Services\Service0200")
    data = hive.flush()
    assert {("bad_bin", "\\"), ("bad_key", r"\Services")} <= alarms(data)
    assert scan(data).keys > 750


def test_the_scan_goes_on_past_damage():
    hive = sample()
    damage.inject(hive, "list_pointer", r"\Services\Service0001")
    damage.inject(hive, "data_pointer", r"\Services\Service0020")
    damage.inject(hive, "cycle", APP)
    assert alarms(hive.flush()) == {
        ("bad_subkey_list", r"\Services\Service0001"),
        ("bad_value_data", r"\Services\Service0020"),
        ("cycle", APP),
    }


@pytest.mark.parametrize(
    ("path", "field", "number", "kind"),
    [
        (APP, layout.VALUE_LIST, NOWHERE, "bad_value_list"),
        (APP, layout.VALUE_COUNT, 2**31, "bad_value_list"),
        (APP, layout.SUBKEY_COUNT, 0, "wrong_subkey_count"),
        (APP, layout.PARENT, NOWHERE, "wrong_parent"),
        (APP, layout.SECURITY, layout.NONE, "bad_security"),
        (r"\Vendor\Classy", layout.CLASS, 36, "bad_class"),
        ("\\", 0, 0, "bad_root"),
    ],
)
def test_a_wrong_field_is_reported_at_its_key(path, field, number, kind):
    hive = sample()
    hive.cells.set(hive.key(path).cell, field, number)
    assert alarms(hive.flush()) == {(kind, path)}


def test_both_owners_of_one_data_cell_are_named_and_neither_is_believed():
    hive = sample()
    sound = hive.flush()
    paths = [r"\Services\Service0010", r"\Services\Service0011"]
    first, second = (hive.key(path).value_cells[0] for path in paths)
    hive.cells.set(first, values.DATA, hive.cells.get(second, values.DATA))
    data = hive.flush()
    assert alarms(data) == {("bad_value_data", path) for path in paths}
    assert changes(sound, data) == [("value", "unreadable", path, "ImagePath") for path in paths]


def test_data_that_points_at_a_key_does_not_cost_the_key():
    hive = sample()
    value = hive.key(APP).value_cells[0]
    hive.cells.set(value, values.DATA, hive.key(r"\Services").cell)
    assert alarms(hive.flush()) == {("bad_value_data", APP)}


def test_a_lost_segment_of_large_data_is_reported():
    hive = sample()
    cells = hive.cells
    record = cells.get(hive.key(r"\Vendor").value_cells[0], values.DATA)
    cells.set(cells.get(record, 4), 4, NOWHERE)
    assert alarms(hive.flush()) == {("bad_value_data", r"\Vendor")}


def test_a_list_of_lists_inside_another_is_refused():
    hive = sample(services=1200)
    services = hive.key(r"\Services").cell
    hive.cells.write(Subkeys(hive.cells, services).leaves[0], b"ri")
    assert alarms(hive.flush()) == {("bad_subkey_list", r"\Services")}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"Service0002", b"SERVICE0001", ("duplicate_key", r"\Services")),
        (b"Gamma", b"Ga\\ma", ("bad_key", APP)),
        (b"Empty", b"EMPTY", None),
    ],
)
def test_names_are_checked_without_case(old, new, expected):
    data = sample(minor_version=3).flush().replace(old, new)
    assert alarms(data) == ({expected} if expected else set())


def test_two_values_of_one_name_are_reported_and_not_compared():
    hive = sample()
    hive.key(APP).set_value("Serves", BINARY, b"other")
    sound = hive.flush()
    data = sound.replace(b"Serves", b"SERVER")
    assert alarms(data) == {("duplicate_value", APP)}
    assert ("value", "unreadable", APP, "SERVER") in changes(sound, data)


def test_a_wrong_hash_is_only_a_note_where_case_tables_may_differ():
    hive = sample()
    hive.create_key(r"\Greek\λόγος")
    damage.inject(hive, "wrong_hash", r"\Greek")
    index = scan(hive.flush())
    assert (index.status, [f.kind for f in index.findings]) == ("clean", ["uncertain_name"])


@pytest.mark.parametrize(
    ("sddl", "kind"),
    [("G:SYD:(A;;KA;;;SY)", "no_owner"), ("O:SYG:SY", "no_dacl"), ("O:SYG:SYD:", "empty_dacl")],
)
def test_a_key_that_lost_its_permissions_is_reported(sddl, kind):
    hive = sample()
    hive.key(APP).security = descriptor(sddl)
    assert alarms(hive.flush()) == {(kind, APP)}


@pytest.mark.parametrize(
    ("offset", "byte"),
    [(0, 2), (3, 0), (5, 9), (LOCKED[4] + 1, 16), (LOCKED[16] + 4, 2), (LOCKED[16] + 10, 200)],
    ids=["revision", "not self-relative", "owner", "SID length", "entry count", "entry size"],
)
def test_an_invalid_descriptor_is_reported(offset, byte):
    broken = LOCKED[:offset] + bytes([byte]) + LOCKED[offset + 1 :]
    assert alarms(sample().flush().replace(LOCKED, broken)) == {("bad_security", r"\Vendor\Locked")}


@pytest.mark.parametrize(
    ("field", "number", "kind"),
    [
        (12, 0, "wrong_security_count"),
        (12, 7, "wrong_security_count"),
        (4, 8, "broken_security_ring"),
    ],
)
def test_the_bookkeeping_of_security_cells_is_checked(field, number, kind):
    hive = sample()
    hive.cells.set(hive.cells.get(hive.key(r"\Vendor\Locked").cell, layout.SECURITY), field, number)
    assert alarms(hive.flush()) == {(kind, r"\Vendor\Locked")}


def test_what_windows_accepts_is_only_noted():
    hive = sample()
    hive.cells.allocate(b"left behind")
    hive.cells.set(hive.key(APP).cell, layout.LARGEST_DATA, 0)
    index = scan(hive.flush() + b"bytes after the last bin")
    assert index.status == "clean"
    assert [(f.kind, f.path) for f in index.findings] == [
        ("unreferenced_cells", "\\"),
        ("low_maximum", APP),
    ]


def test_a_wrong_checksum_and_a_cut_file_are_damage():
    data = sample().flush()
    assert alarms(data[:100] + b"?" + data[101:]) == {("bad_base_block", "\\")}
    assert ("truncated", "\\") in alarms(data[:-5001])
    assert alarms(data[:4096]) == {("truncated", "\\"), ("bad_root", "\\")}


def test_an_impossible_cell_size_costs_only_the_rest_of_its_bin():
    hive = sample(services=400)
    struct.pack_into("<i", hive.cells.bins, hive.key(r"\Services\Service0200").cell, -3)
    data = hive.flush()
    assert {("bad_cell", "\\"), ("bad_key", r"\Services\Service0200")} <= alarms(data)
    assert scan(data).keys > 750


def test_keys_may_lie_512_deep_and_no_deeper():
    hive, deepest = LabHive.create(), r"\k" * 512
    key = hive.create_key(deepest)
    assert not alarms(hive.flush())
    key.create_subkey("k")
    assert alarms(hive.flush()) == {("too_deep", deepest)}


def test_findings_past_the_limit_are_counted():
    hive = LabHive.create(descriptor("O:SYG:SY"))
    for number in range(findings.MAX_LISTED_PER_KIND + 4):
        hive.root.create_subkey(f"{number:05}", security=hive.root.security)
    messages = [finding.message for finding in scan(hive.flush()).findings]
    assert len(messages) == findings.MAX_LISTED_PER_KIND + 1
    assert "5 more findings of this kind are not listed." in messages


@pytest.mark.parametrize("data", [b"", b"regf", b"Windows Registry Editor" * 400, bytes(8192)])
def test_what_is_no_hive_is_refused(data):
    with pytest.raises(NotAHive):
        scan(data)


def test_importing_the_package_loads_neither_numba_nor_numpy():
    script = "import sys, portal.hives; print({'numba', 'numpy'} & set(sys.modules))"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root) == b"set()\n"


def test_the_docs_list_every_kind_with_its_severity():
    page = (Path(__file__).parents[2] / "docs" / "hives.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)` \| (note|warning|error) \|", page, re.MULTILINE))
    assert listed == {name: kind.severity for name, kind in findings.KINDS.items()}
