import pytest

from lab.security import descriptor
from portal.formats import security

ALICE, BOB = "S-1-5-21-1-2-3-1105", "S-1-5-21-7-8-9-500"


def test_a_descriptor_is_put_in_words():
    words = security.describe(descriptor(f"O:BAG:SYD:P(D;;KA;;;{ALICE})(A;CIID;KR;;;BU)"))
    assert words == (
        f"owner Administrators; group SYSTEM; does not inherit; deny {ALICE} full control; "
        "allow Users read (inherited, with children)"
    )


def test_a_missing_list_and_an_empty_one_are_opposites():
    assert "everyone has full control" in security.describe(descriptor("O:BAG:SY"))
    assert "nobody has access" in security.describe(descriptor("O:BAG:SYD:"))


def test_bookkeeping_bits_do_not_change_the_meaning():
    assert security.same(descriptor("O:BAD:AI(A;;KA;;;SY)"), descriptor("O:BAD:(A;;KA;;;SY)"))


@pytest.mark.parametrize(
    "other",
    [
        "O:SYD:(D;;KA;;;BU)(A;;KA;;;SY)",
        "O:BAD:P(D;;KA;;;BU)(A;;KA;;;SY)",
        "O:BAD:(A;;KA;;;SY)(D;;KA;;;BU)",
        "O:BAD:(D;;KR;;;BU)(A;;KA;;;SY)",
    ],
)
def test_owner_protection_order_and_rights_all_matter(other):
    assert not security.same(descriptor("O:BAD:(D;;KA;;;BU)(A;;KA;;;SY)"), descriptor(other))


def test_sids_are_replaced_even_by_shorter_ones():
    sddl = "O:{0}G:SYD:P(A;CI;KA;;;{0})(A;;KR;;;BU)"
    for new in (BOB, "S-1-5-32-544"):
        replaced = security.replace_sids(
            descriptor(sddl.format(ALICE)), lambda sid, new=new: new if sid == ALICE else sid
        )
        assert security.same(replaced, descriptor(sddl.format(new)))


def test_a_descriptor_that_is_cut_short_is_invalid():
    whole = descriptor("O:BAG:SYD:(A;;KA;;;SY)")
    assert all(security.parse(whole[:size]) is None for size in range(len(whole)))
