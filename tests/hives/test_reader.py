import pytest

from lab.regf import damage
from portal.hives import Hive, NotAHive, Unreadable, Value, fold
from tests.hives import samples
from tests.hives.samples import APP, LOCKED, SZ, sample, text


class CountedSource:
    def __init__(self, data):
        self.data, self.size, self.bytes_read = data, len(data), 0

    def read(self, offset, size):
        self.bytes_read += size
        return self.data[offset : offset + size]


def damaged(fault, path):
    hive = sample()
    damage.inject(hive, fault, path)
    return Hive(hive.flush())


@pytest.mark.parametrize("minor_version", [3, 5])
def test_a_hive_reads_as_libregf_reads_it(minor_version):
    data = sample(minor_version, services=1200).flush()
    assert samples.looked_up_contents(Hive(data).root) == samples.libregf_contents(data)


def test_keys_and_values_are_found_in_any_case():
    hive = Hive(sample().flush())
    assert hive.key(APP.upper()).value("sErVeR") == Value("Server", SZ, text("sql-test"))
    assert hive.key(APP).value("кЛЮЧ").data == b"\1\2\3\4"
    assert hive.key(r"vendor\üNÏCODE 名前").name == "Ünïcode 名前"
    assert hive.key(APP).value("Absent") is None
    assert hive.key(r"\Vendor\Absent\Deeper") is None
    assert hive.key(rf"{APP}\Alpha\Absent") is None


def test_a_key_shows_its_permissions_class_and_link_flag():
    vendor = Hive(sample().flush()).key(r"\Vendor")
    assert vendor.subkey("Locked").security == LOCKED
    assert (vendor.subkey("Classy").class_name, vendor.class_name) == (text("class"), b"")
    assert (vendor.subkey("Link").is_link, vendor.is_link) == (True, False)


def test_a_look_up_reads_little_of_the_hive():
    source = CountedSource(sample(services=1200).flush())
    assert Hive(source).key(r"\Services\Service0777").value("Start").data == b"\2\0\0\0"
    assert source.bytes_read < source.size / 20


def test_a_key_that_damage_may_hide_is_not_called_absent():
    app = damaged("free_but_referenced", rf"{APP}\Beta").key(APP)
    assert app.subkey("Gamma").name == "Gamma"
    for read in (app.subkeys, lambda: app.subkey("Beta"), lambda: app.subkey("Other")):
        with pytest.raises(Unreadable):
            read()


@pytest.mark.parametrize("fault", ["unsorted", "wrong_hash"])
def test_a_key_is_found_in_a_list_that_is_out_of_order(fault):
    app = damaged(fault, APP).key(APP)
    assert [app.subkey(name).name for name in ("alpha", "beta")] == ["Alpha", "Beta"]


@pytest.mark.parametrize(
    ("fault", "read"),
    [
        ("security_offset", lambda key: key.security),
        ("broken_descriptor", lambda key: key.security),
        ("list_pointer", lambda key: key.subkey("Alpha")),
        ("cycle", lambda key: key.subkeys()),
        ("data_pointer", lambda key: key.value("Server")),
        ("data_pointer", lambda key: key.values()),
    ],
)
def test_reading_damage_raises_and_leaves_the_rest_readable(fault, read):
    app = damaged(fault, APP).key(APP)
    with pytest.raises(Unreadable):
        read(app)
    assert app.value("").data == text("default")


def test_what_is_no_hive_is_refused():
    with pytest.raises(NotAHive):
        Hive(CountedSource(b"plain text"))


def test_folding_turns_each_utf16_unit_into_one_unit():
    assert fold("straße é я") == "STRAßE É Я"
    for unchanged in ("\u0131", "\u017f", "\u00b5", "\U00010428", "\ud800", "\x9f"):
        assert fold(unchanged) == unchanged
