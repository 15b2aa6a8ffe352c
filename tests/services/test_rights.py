"""The lab's own SDDL code stands in for Windows: it respells each result and checks access."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from lab.farm import sddl as windows
from lab.farm.domain import DEFAULT_SDDL
from portal.formats.sddl import UnreadableSddl, parse
from portal.services.facts import SERVICES, SOAP, STREAM, Account, Permissions
from portal.services.rights import Unsafe, Wish, changed_services, plan, rights_of, toward
from portal.services.words import Line, differences, lines, side_effects

GROUP, OTHER = (f"{windows.DOMAIN_SID}-{rid}" for rid in (1105, 11050))
TRUSTEES = [GROUP, OTHER, "SY", "BA", "DA", "DC", "AU", "WD", "IU"]
ACCOUNTS = {it: Account(sid=windows.ALIASES.get(it, it), name=it) for it in TRUSTEES}
MASKS = {"start": 0x10, "stop": 0x20, "query": 0xC}
BITS = [1 << bit for bit in (*range(9), *range(16, 20))]
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def permissions(text=DEFAULT_SDDL, exemptions=None):
    descriptors = dict.fromkeys(SERVICES, text)
    return Permissions(descriptors=descriptors, exemptions=exemptions, accounts=ACCOUNTS)


def wish(is_grant=True, trustee=GROUP, rights=tuple(MASKS), services=(STREAM,)):
    return Wish(is_grant, ACCOUNTS[trustee], rights, services)


def read_back(it):
    respelled = {name: windows.respell(text) for name, text in it.descriptors.items()}
    return Permissions(descriptors=respelled, exemptions=it.exemptions, accounts=ACCOUNTS)


def access(text, trustee):
    """What a remote caller with this SID may do."""
    token = {ACCOUNTS[it].sid for it in (trustee, "WD", "AU")}
    return sum(bit for bit in BITS if windows.grants(text, token, bit))


def some(choices):
    return st.lists(st.sampled_from(choices), min_size=1, unique=True)


entries = st.builds(
    "({};{};{};;;{})".format,
    st.sampled_from("AAAAAD"),
    st.sampled_from(["", "", "", "ID", "CI", "CIIO"]),
    st.sampled_from(
        ["GA", "GX", "GRWP", "0x3c", "0x100034", "LCSWRPWP", "RP", "WPLC", "DT", "DCRP"]
    ),
    st.sampled_from([GROUP, GROUP, *TRUSTEES]),
)
descriptors = st.builds(
    "D:{}{}{}".format,
    st.sampled_from(["", "P", "AI", "PAI"]),
    st.lists(entries, max_size=7).map("".join),
    st.sampled_from(["", "S:", "S:(AU;FA;GA;;;WD)", f"S:(AU;SAFA;RPWP;;;{GROUP})"]),
)
states = st.builds(
    permissions, descriptors, st.sampled_from([None, [], ["dns"], ["STREAMSERVICE", "dns"]])
)
wishes = st.builds(
    wish, st.booleans(), st.sampled_from([GROUP, GROUP, "DC"]), some(list(MASKS)), some([*SERVICES])
)


def planned(before, wish, is_guarded):
    try:
        return plan(before, wish, is_guarded)
    except Unsafe:
        assume(False)


@seeded
@given(states, wishes, st.booleans())
def test_every_other_entry_the_sacl_and_other_exemptions_survive(before, wish, is_guarded):
    after = planned(before, wish, is_guarded)
    own = rf"\(A;[^()]*;({wish.account.sid}|{wish.account.name})\)"
    for service in SERVICES:
        old, new = before.descriptors[service], after.descriptors[service]
        assert re.sub(own, "", new) == re.sub(own, "", old)
        assert service in wish.services or after.agrees_with(before, service)
    assert after.is_exempt("dns") == before.is_exempt("dns")


@seeded
@given(states, wishes, st.booleans())
def test_only_what_was_asked_changes_so_no_takeover_and_no_loss_to_admins(before, wish, is_guarded):
    after, asked = planned(before, wish, is_guarded), sum(MASKS[it] for it in wish.rights)
    for service in wish.services:
        old, new = before.descriptors[service], after.descriptors[service]
        for trustee in TRUSTEES:
            had, has = access(old, trustee), access(new, trustee)
            if trustee != wish.account.name:
                assert has == had
            elif wish.is_grant:
                assert has == had | asked
            else:
                assert has & ~asked == had & ~asked
                assert not any(
                    windows.grants(new, {wish.account.sid}, asked & it) for it in BITS if asked & it
                )
        if after.is_exempt(service) and not before.is_exempt(service):
            assert not any(access(new, it) & 0xD0002 for it in (GROUP, OTHER, "DC"))


@seeded
@given(states, wishes, st.booleans())
def test_a_second_run_changes_nothing_and_undo_gives_back_the_very_text(before, wish, is_guarded):
    before = read_back(before)
    after = planned(before, wish, is_guarded)
    now = read_back(after)
    assert changed_services(after, now) == differences(after, now) == []
    again = plan(now, wish, is_guarded)
    assert (again.descriptors, again.exemptions) == (now.descriptors, now.exemptions)
    undone = toward(now, after, before)
    assert (undone.descriptors, undone.exemptions) == (before.descriptors, before.exemptions)


@seeded
@given(descriptors, st.sampled_from(TRUSTEES))
def test_the_access_check_agrees_with_the_labs(text, trustee):
    token = {ACCOUNTS[it].sid for it in (trustee, "WD", "AU")}
    assert rights_of(permissions(text).parsed(STREAM), token) & sum(BITS) == access(text, trustee)


@pytest.mark.parametrize(
    ("text", "asked", "why"),
    [
        *((DEFAULT_SDDL, wish(False, it), "administrators or SYSTEM") for it in ("SY", "BA", "DA")),
        *((DEFAULT_SDDL, wish(True, it), "far more than PVS") for it in ("WD", "AU", "DC")),
        ("D:NO_ACCESS_CONTROL", wish(), "no access list"),
        ("D:(D;;WP;;;WD)", wish(), "denies .* stop"),
        (f"D:(A;;DC;;;{OTHER})", wish(), "take it over"),
        ('D:(XA;;LC;;;WD;(@User.Title == "a)b"))', wish(), "quoted text"),
        (DEFAULT_SDDL, Wish(True, Account(sid=OTHER, name=""), ["stop"], [SOAP]), "No account"),
    ],
)
def test_what_is_unsafe_is_refused(text, asked, why):
    with pytest.raises(Unsafe, match=why):
        plan(permissions(text), asked, is_guarded=True)


def test_the_exemption_comes_with_the_first_need_for_it_and_goes_with_the_last():
    assert plan(permissions(), wish(rights=["query"]), True).exemptions is None
    assert plan(permissions(), wish(), False).exemptions is None
    both = plan(plan(permissions(exemptions=["dns"]), wish(), True), wish(trustee=OTHER), True)
    one = plan(both, wish(False), True)
    assert both.exemptions == one.exemptions == ["dns", STREAM]
    assert plan(one, wish(False, OTHER), True).exemptions == ["dns"]


def test_undo_keeps_an_exemption_that_someone_added_since_and_refuses_a_changed_descriptor():
    before = permissions()
    after = plan(before, wish(), True)
    assert toward(after.with_exemption("dns", True), after, before).exemptions == ["dns"]
    assert toward(plan(after, wish(trustee=OTHER), True), after, before) is None


def test_the_preview_tells_whom_else_an_exemption_frees_and_what_a_revocation_leaves():
    before = permissions("D:(A;;RP;;;AU)")
    granted = plan(before, wish(), True)
    assert side_effects(before, granted, wish()) == [
        "Stream Service: the exemption also lets AU use its rights from other machines."
    ]
    assert side_effects(granted, plan(granted, wish(False), True), wish(False)) == [
        f"Stream Service: {GROUP} can still start."
    ]


def test_entries_and_differences_are_put_in_words():
    text = "O:BAG:SYD:(D;;WP;;;DC)(A;;GA;;;BA)(A;;RPWD;;;AU)(XA;;LC;;;WD;(Member_of {SID(BA)}))"
    assert str(parse(text, {})) == text
    assert lines(permissions(text), STREAM) == [
        Line("DC", "denied", "stop", False),
        Line("BA", "allowed", "full control", False),
        Line("AU", "allowed", "start, change permissions", True),
        Line("WD", "allowed on a condition", "query", False),
    ]
    deny, first, second = "(D;;WP;;;DC)", "(A;;WP;;;AU)", "(A;;RP;;;BA)"
    before = permissions(f"D:{deny}{first}{second}")
    for changed, words in {
        f"D:{deny}{second}{first}": [],
        f"D:{first}{deny}{second}": ["the order or the conditions of its entries changed"],
        f"D:{first}{second}S:": ["DC loses a denial of stop", "its auditing changed"],
    }.items():
        found = differences(before, before.with_descriptor(SOAP, changed))
        assert found == [f"Soap Server: {it}." for it in words]


@pytest.mark.parametrize(
    "text", ["", "S:(AU;FA;GA;;;WD)", "D:(A;;RP;;;WD", "D:(A;;XX;;;WD)", "D:(A)"]
)
def test_what_is_no_descriptor_is_not_guessed_at(text):
    with pytest.raises(UnreadableSddl):
        parse(text, {})
