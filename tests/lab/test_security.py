import pytest

from lab.regf import Hive
from lab.security import FILE_RIGHTS, BadDescriptor, Descriptor, allows, descriptor, inherit

KEY_READ, SET_VALUE, WRITE_DAC = 0x20019, 0x2, 0x40000


def test_sddl_gives_the_bytes_of_the_worked_example_in_ms_dtyp():
    sddl = (
        "O:BAG:BAD:P(A;CIOI;GRGX;;;BU)(A;CIOI;GA;;;BA)(A;CIOI;GA;;;SY)(A;CIOI;GA;;;CO)"
        "S:P(AU;FA;GR;;;WD)"
    )
    administrators = "01020000000000052000000020020000"
    assert descriptor(sddl) == bytes.fromhex(
        "010014b0 90000000 a0000000 14000000 30000000"
        "02001c00 01000000 02801400 00000080 010100000000000100000000"
        "02006000 04000000 00031800 000000a0 01020000000000052000000021020000"
        f"00031800 00000010 {administrators} 00031400 00000010 010100000000000512000000"
        f"00031400 00000010 010100000000000300000000 {administrators} {administrators}"
    )


@pytest.mark.parametrize("sddl", ["nonsense", "D:(A;;KA;;;ZZ)", "D:(A;;QQ;;;SY)", "D:(A;KA)"])
def test_bad_sddl_is_refused_by_name(sddl):
    with pytest.raises(BadDescriptor) as refusal:
        descriptor(sddl)
    assert sddl in str(refusal.value)


def test_a_descriptor_cut_short_anywhere_is_refused():
    whole = descriptor("O:BAG:SYD:(A;CI;KA;;;SY)")
    for size in range(len(whole)):
        with pytest.raises(BadDescriptor):
            Descriptor.parse(whole[:size])


@pytest.mark.parametrize(
    ("parent", "container", "child"),
    [
        ("PAI(A;OICI;FA;;;SY)(A;;FA;;;BU)", True, "AI(A;OICIID;FA;;;SY)"),
        ("PAI(A;OICI;FA;;;SY)(A;CI;FA;;;BU)", False, "AI(A;ID;FA;;;SY)"),
        ("AI(A;OI;FR;;;BU)(A;CINP;FA;;;SY)", True, "AI(A;OIIOID;FR;;;BU)(A;ID;FA;;;SY)"),
        ("AI(A;OICIIO;GA;;;CO)", True, "AI(A;ID;FA;;;BA)(A;OICIIOID;GA;;;CO)"),
        ("AI(A;OICIIO;GA;;;CO)", False, "AI(A;ID;FA;;;BA)"),
        ("(A;OICI;FR;;;BU)", False, "(A;;FR;;;BU)"),
        ("(A;;FR;;;BU)", False, "(A;;FA;;;BA)(A;;FA;;;SY)"),
    ],
)
def test_a_new_object_inherits_what_is_meant_for_its_kind(parent, container, child):
    inherited = inherit(descriptor(f"O:SYG:SYD:{parent}"), container, FILE_RIGHTS)
    assert inherited == descriptor(f"O:BAG:SYD:{child}")


def test_a_key_inherits_the_access_list_that_windows_gave_a_real_one(real_hive):
    parent = Hive(real_hive("real/SYSTEM_WIN10")).key("ActivationBroker")
    inherited = Descriptor.parse(inherit(parent.security, container=True))
    assert inherited.dacl == Descriptor.parse(parent.subkey("Plugins").security).dacl


@pytest.mark.parametrize(
    ("sddl", "mask", "is_allowed"),
    [
        ("D:(A;;KR;;;BU)", KEY_READ, True),
        ("D:(A;;KR;;;BU)", KEY_READ | SET_VALUE, False),
        ("D:(A;;KR;;;BU)(A;;KW;;;BA)", KEY_READ | SET_VALUE, True),
        ("D:(A;;GA;;;BA)", SET_VALUE, True),
        ("D:(A;;KA;;;SY)", KEY_READ, False),
        ("D:(A;CIIO;KA;;;BA)", KEY_READ, False),
        ("D:(D;;0x2;;;BU)(A;;KA;;;BA)", SET_VALUE, False),
        ("D:(D;;0x2;;;BU)(A;;KA;;;BA)", KEY_READ, True),
        ("D:(A;;KA;;;BA)(D;;KA;;;BU)", SET_VALUE, True),
        ("O:BAD:", WRITE_DAC, True),
        ("O:BAD:", KEY_READ, False),
        ("O:SY", SET_VALUE, True),
    ],
)
def test_access_follows_the_entries_in_order(sddl, mask, is_allowed):
    assert allows(descriptor(sddl), ["S-1-5-32-544", "BU"], mask) is is_allowed
