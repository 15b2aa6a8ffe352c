"""The kinds of account that need special care, by SID."""

import re

ADMINISTRATORS = "S-1-5-32-544"
# Everyone, NETWORK, Authenticated Users and This Organization: every remote caller is in them.
EVERY_CALLER = frozenset({"S-1-1-0", "S-1-5-2", "S-1-5-11", "S-1-5-15"})

_DOMAIN = r"S-1-5-21(-\d+){3}"
# SYSTEM, and the built-in Administrator, Domain Admins and Enterprise Admins.
_ADMINISTRATIVE = re.compile(rf"S-1-5-18|{ADMINISTRATORS}|{_DOMAIN}-(500|512|519)")
# INTERACTIVE, ANONYMOUS, Users and Guests, and a domain's Guest, Users, Guests and Computers.
_CROWD = re.compile(rf"S-1-5-(4|7|32-545|32-546)|{_DOMAIN}-(501|513|514|515)")
# INTERACTIVE, SERVICE, the two service accounts, a service's own SID, and app packages.
_LOCAL = re.compile(r"S-1-5-(4|6|19|20|80-.*)|S-1-15-.*")


def is_administrative(sid: str) -> bool:
    return bool(_ADMINISTRATIVE.fullmatch(sid))


def is_crowd(sid: str) -> bool:
    return sid in EVERY_CALLER or bool(_CROWD.fullmatch(sid))


def is_held_back_by_guard(sid: str) -> bool:
    """It can call from another machine, and is not known to be an administrator."""
    return not (is_administrative(sid) or _LOCAL.fullmatch(sid))
