"""SDDL as sc.exe takes and prints it: parsed to numbers, and spelled anew each time."""

import re
from typing import NamedTuple

from lab.security import SIDS

DOMAIN_SID = "S-1-5-21-1004336348-1177238915-682003330"
ALIASES = SIDS | {
    "SU": "S-1-5-6",
    "NU": "S-1-5-2",
    "DA": f"{DOMAIN_SID}-512",
    "DU": f"{DOMAIN_SID}-513",
    "DC": f"{DOMAIN_SID}-515",
}
BITS = {
    name: 1 << bit
    for first, names in ((0, "CCDCLCSWRPWPDTLOCR"), (16, "SDRCWDWO"), (28, "GAGXGWGR"))
    for bit, name in enumerate(re.findall("..", names), first)
}
GENERIC = {"GA": 0xF01FF, "GR": 0x2008D, "GW": 0x20002, "GX": 0x20170}
ACE = r"\((A|D|AU);((?:OI|CI|NP|IO|ID|SA|FA)*);(\w*);;;([A-Z]{2}|S-1(?:-\d+)+)\)"
WHOLE = re.compile(
    rf"D:(?P<flags>P?(?:AI)?)(?P<dacl>(?:{ACE})*)(?:S:(?P<sacl>(?:{ACE})*))?", re.ASCII
)


class Ace(NamedTuple):
    type: str
    flags: str
    mask: int
    sid: str

    def __str__(self) -> str:
        letters = "".join(name for name, bit in BITS.items() if self.mask & bit)
        rights = hex(self.mask) if self.mask & ~sum(BITS.values()) else letters
        trustee = next((alias for alias, sid in ALIASES.items() if sid == self.sid), self.sid)
        return f"({self.type};{self.flags};{rights};;;{trustee})"


def respell(text: str) -> str:
    """Raises ValueError or KeyError for what Windows would reject."""
    whole = _match(text)
    dacl, sacl = ("".join(map(str, _aces(whole[part] or ""))) for part in ("dacl", "sacl"))
    return f"D:{whole['flags']}{dacl}" + ("" if whole["sacl"] is None else f"S:{sacl}")


def grants(text: str, token: set[str], wanted: int) -> bool:
    for ace in _aces(_match(text)["dacl"]):
        if ace.sid not in token or "IO" in re.findall("..", ace.flags):
            continue
        mask = ace.mask
        for name, specific in GENERIC.items():
            mask |= specific if ace.mask & BITS[name] else 0
        if ace.type == "D" and mask & wanted:
            return False
        if ace.type == "A":
            wanted &= ~mask
    return not wanted


def _match(text: str) -> re.Match[str]:
    if whole := WHOLE.fullmatch(text):
        return whole
    raise ValueError(text)


def _aces(text: str) -> list[Ace]:
    return [
        Ace(
            kind,
            flags,
            int(rights, 16)
            if rights.startswith("0x")
            else sum({BITS[name] for name in re.findall("..?", rights)}),
            trustee if trustee.startswith("S-") else ALIASES[trustee],
        )
        for kind, flags, rights, trustee in re.findall(ACE, text)
    ]
