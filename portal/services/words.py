"""Permissions, and the differences between two sets of them, in words."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from portal.formats.sddl import Entry, Sddl, rights_in_words
from portal.services.accounts import EVERY_CALLER, is_crowd, is_held_back_by_guard
from portal.services.facts import SERVICES, Permissions
from portal.services.rights import TAKEOVER, Wish, held_back, rights_of

_EFFECTS = {
    "allowed": "",
    "denied": "a denial of ",
    "allowed on a condition": "a conditional grant of ",
    "denied on a condition": "a conditional denial of ",
    "unused": "an unused entry for ",
}


class Line(NamedTuple):
    account: str
    effect: str
    rights: str
    allows_takeover: bool  # to someone who is no administrator


def lines(permissions: Permissions, service: str) -> list[Line]:
    descriptor = permissions.parsed(service)
    if descriptor.is_open:
        return [Line("Everyone", "allowed", "full control", allows_takeover=True)]
    return [
        Line(
            permissions.name_of(entry.sid),
            _effect(entry),
            rights_in_words(entry.mask),
            _allows_takeover(entry),
        )
        for entry in descriptor.entries
    ]


def differences(before: Permissions, after: Permissions) -> list[str]:
    """Empty if they mean the same."""
    return [
        f"{title}: {difference}."
        for service, title in SERVICES.items()
        for difference in _differences(before, after, service)
    ]


def side_effects(before: Permissions, after: Permissions, wish: Wish) -> list[str]:
    """What someone who asked for `wish` might not expect."""
    notes, sid = [], wish.account.sid
    for service in wish.services:
        descriptor, title = after.parsed(service), SERVICES[service]
        if after.is_exempt(service) and not before.is_exempt(service):
            others = {after.name_of(it.sid) for it in held_back(descriptor) if it.sid != sid}
            notes += [
                f"{title}: the exemption also lets {name} use its rights from other machines."
                for name in sorted(others)
            ]
        kept = rights_of(descriptor, {sid, *EVERY_CALLER}) & (wish.mask | TAKEOVER)
        if kept and not wish.is_grant:
            notes.append(f"{title}: {after.name_of(sid)} can still {rights_in_words(kept)}.")
    return notes


def _differences(before: Permissions, after: Permissions, service: str) -> Iterator[str]:
    old, new = before.parsed(service), after.parsed(service)
    had, has = _masks(old.entries), _masks(new.entries)
    for sid, effect in had | has:
        name = after.name_of(sid) if (sid, effect) in has else before.name_of(sid)
        was, now = had.get((sid, effect), 0), has.get((sid, effect), 0)
        for verb, mask in (("gains", now & ~was), ("loses", was & ~now)):
            if mask:
                yield f"{name} {verb} {_EFFECTS[effect]}{rights_in_words(mask)}"
    if old.is_open != new.is_open:
        yield "everyone gains full control" if new.is_open else "it gains an access list"
    elif had == has and _meaning(old) != _meaning(new):
        yield "the order or the conditions of its entries changed"
    if old.auditing != new.auditing:
        yield "its auditing changed"
    if before.is_exempt(service) != after.is_exempt(service):
        yield f"it {'joins' if after.is_exempt(service) else 'leaves'} the exemption list"


def _allows_takeover(entry: Entry) -> bool:
    is_outsider = is_held_back_by_guard(entry.sid) or is_crowd(entry.sid)
    return entry.allows and is_outsider and bool(entry.mask & TAKEOVER)


def _effect(entry: Entry) -> str:
    if not (entry.allows or entry.denies):
        return "unused"
    effect = "allowed" if entry.allows else "denied"
    return f"{effect} on a condition" if entry.is_conditional else effect


def _masks(entries: tuple[Entry, ...]) -> dict[tuple[str, str], int]:
    masks: dict[tuple[str, str], int] = defaultdict(int)
    for entry in entries:
        masks[entry.sid, _effect(entry)] |= entry.mask
    return dict(masks)


def _meaning(descriptor: Sddl) -> object:
    """Order matters only between entries that allow and entries that deny."""
    runs = groupby(descriptor.entries, lambda entry: entry.denies)
    conditions = {(it.sid, it.extra) for it in descriptor.entries if it.extra}
    return [_masks(tuple(run)) for _, run in runs], conditions
