import struct

import pytest

from lab.regf import layout
from lab.regf.logs import interrupt, marvin32
from portal.hives import NotAHive, replay, scan
from tests.hives.samples import APP, BINARY, changes, dirty_files, libregf_contents, sample


@pytest.fixture(params=["old", "new"])
def cut_short(request, tmp_path):
    """The primary file, its logs, and the hive that they should give. The edit grows the hive."""
    hive = sample()
    before = hive.flush()
    hive.key(APP).set_value("Grown", BINARY, bytes(range(256)) * 300)
    hive.key(r"\Services").delete_subkey("Service0007")
    return *dirty_files(tmp_path, before, hive, request.param), hive.flush()


@pytest.fixture
def history():
    """Four states of a hive, and the new-format log that leads from each to the next."""
    hive = sample()
    states = [hive.flush()]
    for number in range(3):
        hive.key(rf"\Services\Service00{number}5").set_value("Step", BINARY, bytes([number]))
        states.append(hive.flush())
    steps = [interrupt(*states[n : n + 2], "new") for n in range(3)]
    return states, steps[0][0], [log for _, log, _ in steps]


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def test_logs_bring_a_dirty_hive_up_to_date(cut_short):
    primary, logs, expected = cut_short
    data = replay(primary, logs)
    assert (scan(primary).status, scan(data).status) == ("dirty", "clean")
    assert libregf_contents(data) == libregf_contents(expected) != libregf_contents(primary)


@pytest.mark.parametrize("lost", [b"regf" + bytes(508), bytes(4096)], ids=["garbled", "zeroed"])
def test_a_log_replaces_a_damaged_base_block(cut_short, lost):
    primary, logs, expected = cut_short
    data = replay(lost + primary[len(lost) :], logs)
    assert (scan(data).status, changes(expected, data)) == ("clean", [])


def test_the_logs_of_a_clean_hive_or_of_no_hive_are_ignored(cut_short):
    _, logs, _ = cut_short
    for primary in (sample().flush(), b"", bytes(9000)):
        assert replay(primary, logs) is primary


@pytest.mark.parametrize(
    "spoil",
    [lambda log: flipped(log, 100), lambda log: flipped(log, 512), lambda log: log[:-600]],
    ids=["checksum", "signature", "cut"],
)
def test_a_spoilt_log_is_not_applied(cut_short, spoil):
    primary, logs, _ = cut_short
    assert replay(primary, [spoil(logs[0]), b""]) is primary


def test_a_log_is_not_mistaken_for_its_hive(cut_short):
    with pytest.raises(NotAHive, match="transaction log"):
        scan(cut_short[1][0])


def test_an_old_format_log_of_another_time_is_not_applied(history):
    states, _, _ = history
    primary, log, _ = interrupt(states[0], states[1], "old")
    assert replay(primary, [bytes(layout.stamped(flipped(log, 12), {}))]) is primary


@pytest.mark.parametrize("step", [1, -1])
def test_entries_continue_from_the_older_log_into_the_newer(history, step):
    states, primary, (first, second, third) = history
    assert changes(states[3], replay(primary, [first + second[512:], third][::step])) == []


def test_replay_stops_at_a_gap_or_a_torn_entry(history):
    states, primary, (first, second, third) = history
    torn = first + flipped(second, 2000)[512:] + third[512:]
    for logs in ([first, third], [first + third[512:]], [torn]):
        assert changes(states[1], replay(primary, logs)) == []


def test_a_log_older_than_the_primary_is_ignored(history):
    states, _, (first, _, _) = history
    primary, third, _ = interrupt(states[2], states[3], "new")
    assert replay(primary, [first]) is primary
    assert changes(states[3], replay(primary, [first, third])) == []


def test_an_entry_cannot_make_the_hive_larger_than_its_files(history):
    _, primary, (first, _, _) = history
    log = bytearray(first)
    struct.pack_into("<I", log, 512 + 16, 2**31)
    struct.pack_into("<Q", log, 512 + 32, marvin32(log[512:544]))
    assert replay(primary, [bytes(log)]) is primary
