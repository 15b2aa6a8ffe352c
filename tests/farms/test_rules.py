import pytest

from portal.queries.pairing import Named, pair
from workers.remote.errors import PvsError
from workers.remote.preflight import judge_limits, judge_powershell

DOCUMENTED_CODES = [
    *(13, 17, 22, 32, 44, 59, 60, 84, 85, 86, 87, 88, 96, 97, 101, 104, 108, 109, 119),
    *(159, 160, 163, 175, 177, 178, 193, 194, 195, 199, 222),
]


@pytest.mark.parametrize(
    ("vdisks", "expected"),
    [
        (["Win10-Test", "Win10-Prod"], {"Win10": {"test": 0, "prod": 1}}),
        (["PRD_XA_2019", "uat-xa-2019"], {"XA_2019": {"test": 1, "prod": 0}}),
        (["Win10Test", "Win10"], {"Win10": {"test": 0, "prod": 1}}),
        (["Apps@Test Store", "Apps@Production"], {"Apps": {"test": 0, "prod": 1}}),
        (["IE9-test", "IE11-prod"], {"IE9": {"test": 0}, "IE11": {"prod": 1}}),
        (["Latest", "Products"], {}),
        (["A-test", "A-uat", "A-prod"], {}),
        (["A@One", "A@Two"], {}),
        (["test", "A-test-prod"], {}),
    ],
)
def test_vdisks_are_paired_by_name_or_store_unless_in_doubt(vdisks, expected):
    named = [Named(name, places) for name, *places in (it.split("@") for it in vdisks)]
    assert pair(named, ["test", "prod"]) == expected


def test_each_pvs_error_has_a_cause_and_a_next_step_of_its_own():
    advice = [str(PvsError(code)).partition(" (PVS error")[0] for code in [*DOCUMENTED_CODES, 0]]
    assert len(set(advice)) == len(advice)
    assert all(". " in sentences for sentences in advice)


def test_the_preflight_judges_what_the_lab_cannot_be():
    assert [judge_powershell(it).state for it in ("5.0.10586", "5.1.17763.1")] == [
        "failed",
        "passed",
    ]
    assert "local administrator" in judge_limits({}).remedy
