"""A service's security descriptor as text (SDDL). What is not edited keeps its very spelling."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

# In the order in which Windows spells them.
RIGHTS = {
    "CC": (0x1, "read its settings"),
    "DC": (0x2, "change its settings"),
    "LC": (0x4, "query"),
    "SW": (0x8, "list dependents"),
    "RP": (0x10, "start"),
    "WP": (0x20, "stop"),
    "DT": (0x40, "pause"),
    "LO": (0x80, "interrogate"),
    "CR": (0x100, "send custom commands"),
    "SD": (0x10000, "delete"),
    "RC": (0x20000, "read permissions"),
    "WD": (0x40000, "change permissions"),
    "WO": (0x80000, "take ownership"),
}
FULL_CONTROL = 0xF01FF
# Each generic right, and what it stands for on a service.
_GENERIC = {
    "GA": (0x10000000, FULL_CONTROL),
    "GX": (0x20000000, 0x20170),
    "GW": (0x40000000, 0x20002),
    "GR": (0x80000000, 0x2008D),
}
# Windows prints a file's or a key's abbreviation whenever a mask happens to equal it.
_MASKS = {
    **{letters: bit for letters, (bit, _) in (RIGHTS | _GENERIC).items()},
    "FA": 0x1F01FF,
    "FR": 0x120089,
    "FW": 0x120116,
    "FX": 0x1200A0,
    "KA": 0xF003F,
    "KR": 0x20019,
    "KW": 0x20006,
    "KX": 0x20019,
}
_PARTS = re.compile(r"(?P<head>[^(]*?D:[A-Z_]*?)(?P<rest>(?:\(|S:|$).*)", re.DOTALL)
_BRACKETS = re.compile(r'"[^"]*"|[()]')


class UnreadableSddl(ValueError):
    pass


@dataclass(frozen=True)
class Entry:
    kind: str  # A allows and D denies; XA and XD do so on a condition
    flags: frozenset[str]
    mask: int  # with generic rights spelled out
    sid: str
    extra: tuple[str, ...] = ()  # object ids and the condition
    text: str = field(default="", compare=False)

    @property
    def allows(self) -> bool:
        return self.kind.endswith("A") and "IO" not in self.flags

    @property
    def denies(self) -> bool:
        return self.kind.endswith("D") and "IO" not in self.flags

    @property
    def is_conditional(self) -> bool:
        return self.kind not in ("A", "D")

    def with_mask(self, mask: int) -> Entry:
        kind, flags, _, rest = self.text.split(";", 3)
        return replace(self, mask=mask, text=f"{kind};{flags};{_spell(mask)};{rest}")


@dataclass(frozen=True)
class Sddl:
    head: str  # up to the first entry: any owner and group, and the list's flags
    entries: tuple[Entry, ...]
    auditing: str  # the SACL, which is never taken apart

    def __str__(self) -> str:
        return self.head + "".join(entry.text for entry in self.entries) + self.auditing

    @property
    def is_open(self) -> bool:
        """It has no list at all, which lets everyone do everything."""
        return "NO_ACCESS_CONTROL" in self.head


def parse(text: str, sids: Mapping[str, str]) -> Sddl:
    """`sids` spells out abbreviations such as DA, which depend on the server's domain."""
    parts = _PARTS.fullmatch(text)
    if not parts:
        raise UnreadableSddl("it has no access list")
    texts = list(_leading_entries(parts["rest"]))
    auditing = parts["rest"][sum(map(len, texts)) :]
    if auditing and not auditing.startswith("S:"):
        raise UnreadableSddl(f"{auditing[:60]} is no entry")
    return Sddl(parts["head"], tuple(_entry(it, sids) for it in texts), auditing)


def allow(sid: str, mask: int) -> Entry:
    return _entry(f"(A;;{_spell(mask)};;;{sid})", {})


def rights_in_words(mask: int) -> str:
    if mask & FULL_CONTROL == FULL_CONTROL:
        return "full control"
    words = [words for bit, words in RIGHTS.values() if mask & bit]
    if unknown := mask & ~FULL_CONTROL:
        words.append(f"rights {unknown:#x}")
    return ", ".join(words) or "nothing"


def _leading_entries(text: str) -> Iterator[str]:
    start = depth = 0
    for found in _BRACKETS.finditer(text):
        if not text.startswith("(", start):
            return
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            yield text[start : found.end()]
            start = found.end()


def _entry(text: str, sids: Mapping[str, str]) -> Entry:
    try:
        kind, flags, rights, object_id, child_id, trustee, *condition = text[1:-1].split(";", 6)
        mask = int(rights, 16) if rights.startswith("0x") else _mask(rights)
    except KeyError, ValueError:
        raise UnreadableSddl(f"{text[:100]} is no entry") from None
    for generic, specific in _GENERIC.values():
        if mask & generic:
            mask = mask & ~generic | specific
    extra = tuple(filter(None, (object_id, child_id, *condition)))
    return Entry(kind, frozenset(_pairs(flags)), mask, sids.get(trustee, trustee), extra, text)


def _pairs(letters: str) -> list[str]:
    return re.findall("..?", letters)


def _mask(letters: str) -> int:
    mask = 0
    for pair in _pairs(letters):
        mask |= _MASKS[pair]
    return mask


def _spell(mask: int) -> str:
    if mask & ~FULL_CONTROL:
        return hex(mask)
    return "".join(letters for letters, (bit, _) in RIGHTS.items() if mask & bit)
