"""Windows security descriptors: writing them, inheriting them and checking access."""

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

ALLOW, DENY, AUDIT, LABEL = 0x00, 0x01, 0x02, 0x11
OBJECT_INHERIT, CONTAINER_INHERIT, NO_PROPAGATE, INHERIT_ONLY, INHERITED = 1, 2, 4, 8, 16
INHERITANCE = OBJECT_INHERIT | CONTAINER_INHERIT | NO_PROPAGATE | INHERIT_ONLY
DACL_PRESENT, SACL_PRESENT, SELF_RELATIVE = 0x4, 0x10, 0x8000
DACL_AUTO_INHERITED, DACL_PROTECTED = 0x400, 0x1000
READ_CONTROL, WRITE_DAC = 0x20000, 0x40000
GENERIC_BITS = (0x80000000, 0x40000000, 0x20000000, 0x10000000)

SIDS = {
    "AC": "S-1-15-2-1",
    "AU": "S-1-5-11",
    "BA": "S-1-5-32-544",
    "BU": "S-1-5-32-545",
    "CG": "S-1-3-1",
    "CO": "S-1-3-0",
    "IU": "S-1-5-4",
    "LS": "S-1-5-19",
    "LW": "S-1-16-4096",
    "NS": "S-1-5-20",
    "RC": "S-1-5-12",
    "SY": "S-1-5-18",
    "WD": "S-1-1-0",
}
TRUSTED_INSTALLER = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"

ACE_TYPES = {"A": ALLOW, "D": DENY, "AU": AUDIT, "ML": LABEL}
ACE_FLAGS = {"OI": 1, "CI": 2, "NP": 4, "IO": 8, "ID": 16, "SA": 0x40, "FA": 0x80}
ACL_FLAGS = {"P": DACL_PROTECTED, "AI": DACL_AUTO_INHERITED}
RIGHTS = {
    **dict(zip(("GR", "GW", "GX", "GA"), GENERIC_BITS, strict=True)),
    "FR": 0x120089,
    "FW": 0x120116,
    "FX": 0x1200A0,
    "FA": 0x1F01FF,
    "KR": 0x20019,
    "KW": 0x20006,
    "KX": 0x20019,
    "KA": 0xF003F,
    "SD": 0x10000,
    "RC": READ_CONTROL,
    "WD": WRITE_DAC,
    "WO": 0x80000,
    "NW": 0x1,
}

# What generic read, write, execute and all stand for on each kind of object.
KEY_RIGHTS = (RIGHTS["KR"], RIGHTS["KW"], RIGHTS["KX"], RIGHTS["KA"])
FILE_RIGHTS = (RIGHTS["FR"], RIGHTS["FW"], RIGHTS["FX"], RIGHTS["FA"])

SDDL = re.compile(
    r"(?:O:(?P<owner>[A-Z]{2}|S-[\d-]+))?(?:G:(?P<group>[A-Z]{2}|S-[\d-]+))?"
    r"(?:D:(?P<dacl_flags>(?:P|AI)*)(?P<dacl>(?:\([^()]*\))*))?"
    r"(?:S:(?P<sacl_flags>(?:P|AI)*)(?P<sacl>(?:\([^()]*\))*))?"
)


class BadDescriptor(ValueError):
    pass


class Ace(NamedTuple):
    type: int
    flags: int
    mask: int
    trustee: bytes  # a SID, and whatever rarer kinds of entry keep around it


Acl = tuple[Ace, ...]


@dataclass(frozen=True)
class Descriptor:
    """A descriptor in parts. An absent owner or group is empty; an absent list is None."""

    control: int
    owner: bytes
    group: bytes
    sacl: Acl | None
    dacl: Acl | None

    @classmethod
    def parse(cls, data: bytes) -> Descriptor:
        try:
            revision, control, owner, group, sacl, dacl = struct.unpack_from("<BxH4I", data)
            if revision != 1 or not control & SELF_RELATIVE:
                raise BadDescriptor("Not a self-relative security descriptor.")
            return cls(
                control,
                _read_sid(data, owner) if owner else b"",
                _read_sid(data, group) if group else b"",
                _read_acl(data, sacl) if sacl and control & SACL_PRESENT else None,
                _read_acl(data, dacl) if dacl and control & DACL_PRESENT else None,
            )
        except struct.error:
            raise BadDescriptor("A part of the security descriptor lies past its end.") from None

    def pack(self) -> bytes:
        control = self.control & ~(DACL_PRESENT | SACL_PRESENT) | SELF_RELATIVE
        control |= DACL_PRESENT * (self.dacl is not None) | SACL_PRESENT * (self.sacl is not None)
        body, offsets = b"", []
        for part in (_pack_acl(self.sacl), _pack_acl(self.dacl), self.owner, self.group):
            offsets.append(20 + len(body) if part else 0)
            body += part
        sacl, dacl, owner, group = offsets
        return struct.pack("<BxH4I", 1, control, owner, group, sacl, dacl) + body


def sid(text: str) -> bytes:
    """The bytes of a SID given as `S-1-5-18` or by its SDDL alias."""
    _, revision, authority, *parts = SIDS.get(text, text).split("-")
    head = bytes([int(revision), len(parts)]) + int(authority).to_bytes(6)
    return head + struct.pack(f"<{len(parts)}I", *map(int, parts))


@lru_cache(maxsize=256)
def descriptor(sddl: str) -> bytes:
    match = SDDL.fullmatch(sddl)
    if not match:
        raise BadDescriptor(f"{sddl!r} is not SDDL of the form O:..G:..D:(..)S:(..).")
    try:
        return Descriptor(
            # Each control bit of the SACL is the next one up from the DACL's.
            _bits(match["dacl_flags"], ACL_FLAGS) | _bits(match["sacl_flags"], ACL_FLAGS) << 1,
            sid(match["owner"]) if match["owner"] else b"",
            sid(match["group"]) if match["group"] else b"",
            _sddl_acl(match["sacl"]),
            _sddl_acl(match["dacl"]),
        ).pack()
    except (KeyError, ValueError) as error:
        raise BadDescriptor(f"{sddl!r} has an entry that cannot be read: {error}") from None


@lru_cache(maxsize=1024)
def inherit(parent: bytes, container: bool, rights: tuple[int, ...] = KEY_RIGHTS) -> bytes:
    """The descriptor of an object that an administrator creates under `parent`."""
    source = Descriptor.parse(parent)
    child = Descriptor(source.control & DACL_AUTO_INHERITED, sid("BA"), sid("SY"), None, None)
    dacl, sacl = (
        tuple(dict.fromkeys(_handed_down(acl or (), child, container, rights)))  # without repeats
        for acl in (source.dacl, source.sacl)
    )
    # With nothing to inherit, Windows uses the default of the creator's token.
    default = tuple(Ace(ALLOW, 0, rights[-1], sid(alias)) for alias in ("BA", "SY"))
    return replace(child, dacl=dacl or default, sacl=sacl or None).pack()


def allows(
    descriptor: bytes, sids: Iterable[str], mask: int, rights: tuple[int, ...] = KEY_RIGHTS
) -> bool:
    """Whether a token holding `sids`, and no privilege, is granted every right in `mask`."""
    parts = Descriptor.parse(descriptor)
    if parts.dacl is None:
        return True
    token = {sid(text) for text in sids}
    wanted = _specific(mask, rights)
    if parts.owner in token:
        wanted &= ~(READ_CONTROL | WRITE_DAC)
    for ace in parts.dacl:
        if ace.flags & INHERIT_ONLY or ace.trustee not in token:
            continue
        if ace.type == DENY and wanted & _specific(ace.mask, rights):
            return False
        if ace.type == ALLOW:
            wanted &= ~_specific(ace.mask, rights)
    return not wanted


def _handed_down(
    acl: Acl, child: Descriptor, container: bool, rights: tuple[int, ...]
) -> Iterator[Ace]:
    creators = {sid("CO"): child.owner, sid("CG"): child.group}
    mark = INHERITED if child.control & DACL_AUTO_INHERITED else 0
    for ace in acl:
        applies = ace.flags & (CONTAINER_INHERIT if container else OBJECT_INHERIT)
        onward = ace.flags & (OBJECT_INHERIT | CONTAINER_INHERIT)
        if not container or ace.flags & NO_PROPAGATE:
            onward = 0
        flags = ace.flags & ~(INHERITANCE | INHERITED) | mark
        mask, trustee = _specific(ace.mask, rights), creators.get(ace.trustee, ace.trustee)
        if applies and (mask, trustee) == (ace.mask, ace.trustee):
            yield ace._replace(flags=flags | onward)
            continue
        # A generic entry splits into one that takes effect here and one that only passes on.
        if applies:
            yield Ace(ace.type, flags, mask, trustee)
        if onward:
            yield ace._replace(flags=flags | onward | INHERIT_ONLY)


def _specific(mask: int, rights: tuple[int, ...]) -> int:
    for generic, specific in zip(GENERIC_BITS, rights, strict=True):
        if mask & generic:
            mask = mask & ~generic | specific
    return mask


def _bits(text: str | None, names: dict[str, int]) -> int:
    bits = 0
    for name in re.findall(r"P|..?", text or ""):
        bits |= names[name]
    return bits


def _sddl_acl(text: str | None) -> Acl | None:
    if text is None:
        return None
    aces = []
    for entry in re.findall(r"\((.*?)\)", text):
        kind, flags, rights, _, _, trustee = entry.split(";")
        mask = int(rights, 16) if rights.startswith("0x") else _bits(rights, RIGHTS)
        aces.append(Ace(ACE_TYPES[kind], _bits(flags, ACE_FLAGS), mask, sid(trustee)))
    return tuple(aces)


def _read_sid(data: bytes, start: int) -> bytes:
    revision, count = struct.unpack_from("<BB", data, start)
    end = start + 8 + 4 * count
    if revision != 1 or count > 15 or end > len(data):
        raise BadDescriptor("The security descriptor holds a malformed SID.")
    return data[start:end]


def _read_acl(data: bytes, start: int) -> Acl:
    revision, size, count = struct.unpack_from("<BxHHxx", data, start)
    if not 2 <= revision <= 4 or start + size > len(data):
        raise BadDescriptor("The security descriptor holds a malformed access list.")
    aces, at = [], start + 8
    for _ in range(count):
        kind, flags, length, mask = struct.unpack_from("<BBHI", data, at)
        if length < 8 or at + length > start + size:
            raise BadDescriptor("An entry runs past the end of its access list.")
        aces.append(Ace(kind, flags, mask, data[at + 8 : at + length]))
        at += length
    return tuple(aces)


def _pack_acl(acl: Acl | None) -> bytes:
    if acl is None:
        return b""
    body = b"".join(
        struct.pack("<BBHI", ace.type, ace.flags, 8 + len(ace.trustee), ace.mask) + ace.trustee
        for ace in acl
    )
    return struct.pack("<BxHHxx", 2, 8 + len(body), len(acl)) + body
