"""Granting and revoking, as functions from one server's permissions to the next."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from portal.formats import sddl
from portal.formats.sddl import Entry, Sddl
from portal.services.accounts import (
    EVERY_CALLER,
    is_administrative,
    is_crowd,
    is_held_back_by_guard,
)
from portal.services.facts import SERVICES, Account, Permissions

# Nothing else can be granted. Query includes listing dependents, which tools do before a stop.
GRANTABLE = {"start": 0x10, "stop": 0x20, "query": 0x4 | 0x8}
CONTROL = GRANTABLE["start"] | GRANTABLE["stop"]
TAKEOVER = 0x2 | 0x10000 | 0x40000 | 0x80000  # change settings, delete, change permissions, own
_GUARDED = CONTROL | TAKEOVER | 0x40


class Unsafe(Exception):
    """The message says why, and what to do."""


@dataclass(frozen=True)
class Wish:
    is_grant: bool
    account: Account
    rights: Collection[str]
    services: Collection[str]

    @property
    def mask(self) -> int:
        return sum(mask for right, mask in GRANTABLE.items() if right in self.rights)


def plan(before: Permissions, wish: Wish, is_guarded: bool) -> Permissions:
    _check_account(wish)
    sid = wish.account.sid
    after = before.model_copy(update={"accounts": before.accounts | {sid: wish.account}})
    for service in wish.services:
        old = before.parsed(service)
        if old.is_open:
            raise Unsafe(
                f"The {SERVICES[service]} has no access list, so everyone has full control of "
                "it. Give it one with sc.exe sdset, then preview again."
            )
        new = _granted(old, wish, service) if wish.is_grant else _revoked(old, sid, wish.mask)
        if new != old and '"' in str(new):
            raise Unsafe(
                f"The descriptor of the {SERVICES[service]} holds quoted text, which would not "
                "reach sc.exe intact. Change it by hand."
            )
        after = after.with_descriptor(service, str(new))
        if wish.is_grant and wish.mask & CONTROL and is_guarded and is_held_back_by_guard(sid):
            after = _exempted(after, service)
        elif held_back(old) and not held_back(new):
            after = after.with_exemption(service, False)
    return after


def toward(now: Permissions, start: Permissions, goal: Permissions) -> Permissions | None:
    """What to write to finish the way from `start` to `goal`. None if `now` has left that way.

    A write that was cut short leaves some parts at the start, and the others at the goal.
    """
    result = now
    for service in changed_services(start, goal):
        is_on_the_way = now.parsed(service) in (start.parsed(service), goal.parsed(service))
        exemptions = (start.is_exempt(service), goal.is_exempt(service))
        if not is_on_the_way or now.is_exempt(service) not in exemptions:
            return None
        if not now.agrees_with(goal, service):
            result = result.with_service_of(goal, service)
    if now.exemptions == start.exemptions != goal.exemptions:
        result = result.model_copy(update={"exemptions": goal.exemptions})  # to the letter
    return result


def changed_services(before: Permissions, after: Permissions) -> list[str]:
    return [service for service in SERVICES if not before.agrees_with(after, service)]


def rights_of(descriptor: Sddl, sids: Collection[str]) -> int:
    """Windows' access check: for each right, the first entry that names it decides."""
    if descriptor.is_open:
        return sddl.FULL_CONTROL
    allowed = denied = 0
    for entry in descriptor.entries:
        if entry.sid in sids and entry.denies:
            denied |= entry.mask
        elif entry.sid in sids and entry.allows and not entry.is_conditional:
            allowed |= entry.mask & ~denied
    return allowed


def held_back(descriptor: Sddl) -> list[Entry]:
    """The entries that, on a guarded server, work from afar only if the service is exempt."""
    return [
        entry
        for entry in descriptor.entries
        if entry.allows and entry.mask & _GUARDED and is_held_back_by_guard(entry.sid)
    ]


def _check_account(wish: Wish) -> None:
    name = wish.account.name or wish.account.sid
    if is_administrative(wish.account.sid):
        raise Unsafe(
            f"The portal never changes the rights of administrators or SYSTEM, such as {name}. "
            "Choose another account."
        )
    if wish.is_grant and not wish.account.name:
        raise Unsafe(f"No account has the SID {name}. Check it, or give the account's name.")
    if wish.is_grant and wish.mask & CONTROL and is_crowd(wish.account.sid):
        raise Unsafe(
            f"{name} takes in far more than PVS servers, and any of its members could stop your "
            "streaming. Grant this to a group that holds just the servers' machine accounts."
        )


def _granted(old: Sddl, wish: Wish, service: str) -> Sddl:
    sid, entries = wish.account.sid, list(old.entries)
    if missing := wish.mask & ~rights_of(old, {sid}):
        plain = sddl.allow(sid, missing)
        own = [at for at, it in enumerate(entries) if replace(it, mask=missing) == plain]
        if own:
            entries[own[0]] = entries[own[0]].with_mask(entries[own[0]].mask | missing)
        else:
            explicit = [at for at, it in enumerate(entries) if "ID" not in it.flags]
            entries.insert(max(explicit, default=-1) + 1, plain)
    new = replace(old, entries=tuple(entries))
    if denied := wish.mask & ~rights_of(new, {sid, *EVERY_CALLER}):
        raise Unsafe(
            f"An entry of the {SERVICES[service]} denies {wish.account.name} these rights: "
            f"{sddl.rights_in_words(denied)}. A grant would have no effect. Remove that entry by "
            "hand if it is wrong, then preview again."
        )
    return new


def _revoked(old: Sddl, sid: str, mask: int) -> Sddl:
    entries = []
    for entry in old.entries:
        if not (entry.allows and entry.sid == sid and entry.mask & mask):
            entries.append(entry)
        elif entry.mask & ~mask:
            entries.append(entry.with_mask(entry.mask & ~mask))
    return replace(old, entries=tuple(entries))


def _exempted(permissions: Permissions, service: str) -> Permissions:
    """An exemption frees every entry of the service, not only the new one."""
    if not permissions.is_exempt(service):
        for entry in held_back(permissions.parsed(service)):
            if entry.mask & TAKEOVER:
                raise Unsafe(
                    f"The grant works only if the {SERVICES[service]} is on the exemption list, "
                    f"but that would let {permissions.name_of(entry.sid)} take it over from "
                    f"another machine ({sddl.rights_in_words(entry.mask & TAKEOVER)}). Take "
                    "those rights away by hand, then preview again."
                )
    return permissions.with_exemption(service, True)
