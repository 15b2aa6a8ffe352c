"""Whether one PVS server, as its machine account, can control the services of another."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from portal.formats.sddl import Sddl, rights_in_words
from portal.services.accounts import ADMINISTRATORS, EVERY_CALLER
from portal.services.facts import Facts
from portal.services.rights import GRANTABLE, rights_of

_NEEDED = sum(GRANTABLE.values())


class Machine(NamedTuple):
    name: str
    now: Facts
    at_boot: Facts  # the first that were read since it started

    @property
    def new_groups(self) -> set[str]:
        """A machine learns of its groups as it starts."""
        now, then = self.now.machines.get(self.name), self.at_boot.machines.get(self.name)
        return set(now) - set(then) if now and then else set()


class Coverage(NamedTuple):
    state: Literal["covered", "uncovered", "needs_reboot", "unknown"]
    reason: str = ""


def coverage(callers: Mapping[str, set[str]], target: Machine, service: str) -> dict[str, Coverage]:
    """`callers` are the other servers' names, each with its new groups."""
    descriptor = target.now.permissions.parsed(service)
    return {name: _of(name, new, target, service, descriptor) for name, new in callers.items()}


def _of(
    caller: str, new_groups: set[str], target: Machine, service: str, descriptor: Sddl
) -> Coverage:
    sids = target.now.machines.get(caller)
    if sids is None:
        return Coverage("unknown", f"{target.name} could not look up the groups of {caller}$.")
    token = {*sids, *EVERY_CALLER}
    if lacking := _NEEDED & ~rights_of(descriptor, token):
        return Coverage("uncovered", f"It may not {rights_in_words(lacking)}.")
    needs_exemption = target.now.is_guarded and ADMINISTRATORS not in token
    if needs_exemption and not target.now.permissions.is_exempt(service):
        return Coverage("uncovered", "The service is not on the exemption list. Grant again.")
    reboots = []
    if _NEEDED & ~rights_of(descriptor, token - new_groups):
        reboots.append(f"Reboot {caller}, which joined its group after it started.")
    if needs_exemption and not target.at_boot.permissions.is_exempt(service):
        reboots.append(f"Reboot {target.name}, whose exemption list changed after it started.")
    return Coverage("needs_reboot", " ".join(reboots)) if reboots else Coverage("covered")
