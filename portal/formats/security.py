"""Self-relative security descriptors: parse them, compare them, and put them in words."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

_DACL_PRESENT, _SACL_PRESENT = 0x4, 0x10
_DACL_PROTECTED, _SACL_PROTECTED, _SELF_RELATIVE = 0x1000, 0x2000, 0x8000
_HEADER = struct.Struct("<BBHIIII")
_INHERIT_ONLY, _INHERITED = 0x8, 0x10
_ACE_VERBS = {0: "allow", 1: "deny", 2: "audit", 0x11: "label"}
_OBJECT_ACES = frozenset({5, 6, 7, 8, 0xB, 0xC, 0xF, 0x10})
_ACCOUNTS = {
    "S-1-1-0": "Everyone",
    "S-1-3-0": "CREATOR OWNER",
    "S-1-5-4": "INTERACTIVE",
    "S-1-5-6": "SERVICE",
    "S-1-5-11": "Authenticated Users",
    "S-1-5-12": "RESTRICTED",
    "S-1-5-18": "SYSTEM",
    "S-1-5-19": "LOCAL SERVICE",
    "S-1-5-20": "NETWORK SERVICE",
    "S-1-5-32-544": "Administrators",
    "S-1-5-32-545": "Users",
    "S-1-5-32-547": "Power Users",
    "S-1-5-32-555": "Remote Desktop Users",
    "S-1-15-2-1": "ALL APPLICATION PACKAGES",
    "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464": "TrustedInstaller",
}
_RIGHTS = {
    0x10000000: "full control",
    0x000F003F: "full control",
    0x001F01FF: "full control",
    0x001301BF: "modify",
    0x001200A9: "read and execute",
    0xA0000000: "read and execute",
    0x80000000: "read",
    0x00020019: "read",
    0x00120089: "read",
    0x0002001F: "read and write",
}


class Ace(NamedTuple):
    type: int
    flags: int
    mask: int
    objects: bytes  # the GUIDs of an object entry
    sid: str
    condition: bytes


class Descriptor(NamedTuple):
    control: int
    owner: str
    group: str
    sacl: tuple[Ace, ...] | None
    dacl: tuple[Ace, ...] | None  # None lets everyone in; empty lets nobody in

    @property
    def sids(self) -> set[str]:
        aces = (*(self.sacl or ()), *(self.dacl or ()))
        return {self.owner, self.group, *(ace.sid for ace in aces)} - {""}


@lru_cache(maxsize=4096)
def parse(data: bytes) -> Descriptor | None:
    """None if the bytes are no valid descriptor."""
    try:
        revision, _, control, owner, group, sacl, dacl = _HEADER.unpack_from(data)
        if revision != 1 or not control & _SELF_RELATIVE:
            return None
        return Descriptor(
            control,
            read_sid(data, owner) if owner else "",
            read_sid(data, group) if group else "",
            _read_acl(data, sacl) if sacl and control & _SACL_PRESENT else None,
            _read_acl(data, dacl) if dacl and control & _DACL_PRESENT else None,
        )
    except struct.error, ValueError:
        return None


def same(first: bytes, second: bytes) -> bool:
    """Equal in meaning. Windows may lay a descriptor out anew, and resets its bookkeeping bits."""
    return first == second or _meaning(first) == _meaning(second)


def replace_sids(data: bytes, replace: Callable[[str], str]) -> bytes:
    """The same bytes when no SID changes."""
    parsed = parse(data)
    if parsed is None or all(replace(sid) == sid for sid in parsed.sids):
        return data
    parts = [_sid_bytes(replace(sid)) if sid else b"" for sid in (parsed.owner, parsed.group)]
    parts += [_acl_bytes(acl, replace) for acl in (parsed.sacl, parsed.dacl)]
    offsets = [
        _HEADER.size + sum(map(len, parts[:index])) if part else 0
        for index, part in enumerate(parts)
    ]
    return _HEADER.pack(1, 0, parsed.control, *offsets) + b"".join(parts)


@lru_cache(maxsize=4096)
def describe(data: bytes) -> str:
    parsed = parse(data)
    if parsed is None:
        return "invalid permissions" if data else "no permissions recorded"
    parts = [f"owner {_account(parsed.owner)}", f"group {_account(parsed.group)}"]
    if parsed.control & _DACL_PROTECTED:
        parts.append("does not inherit")
    if not parsed.dacl:
        parts.append("everyone has full control" if parsed.dacl is None else "nobody has access")
    parts += map(_describe_ace, (*(parsed.dacl or ()), *(parsed.sacl or ())))
    return "; ".join(parts)


def read_sid(data: bytes, offset: int = 0) -> str:
    revision, count, authority = struct.unpack_from("<BB6s", data, offset)
    if revision != 1 or count > 15:
        raise ValueError("not a SID")
    numbers = struct.unpack_from(f"<{count}I", data, offset + 8)
    return "-".join(map(str, ("S-1", int.from_bytes(authority), *numbers)))


def _read_acl(data: bytes, offset: int) -> tuple[Ace, ...]:
    revision, _, size, count, _ = struct.unpack_from("<BBHHH", data, offset)
    if not 2 <= revision <= 4 or offset + size > len(data):
        raise ValueError("not an ACL")
    acl, position, aces = data[offset : offset + size], 8, []
    for _ in range(count):
        ace_type, flags, length, mask = struct.unpack_from("<BBHI", acl, position)
        body = acl[position + 8 : position + length]
        start = 0
        if ace_type in _OBJECT_ACES:
            start = 4 + 16 * (struct.unpack_from("<I", body)[0] & 3).bit_count()
        sid = read_sid(body, start)
        rest = b"" if ace_type in _ACE_VERBS else body[start + 8 + 4 * body[start + 1] :]
        aces.append(Ace(ace_type, flags, mask, body[:start], sid, rest))
        position += length
    return tuple(aces)


def _sid_bytes(sid: str) -> bytes:
    authority, *numbers = map(int, sid.split("-")[2:])
    return struct.pack(f"<BB6s{len(numbers)}I", 1, len(numbers), authority.to_bytes(6), *numbers)


def _acl_bytes(aces: tuple[Ace, ...] | None, replace: Callable[[str], str]) -> bytes:
    if aces is None:
        return b""
    entries = b""
    for ace in aces:
        body = ace.objects + _sid_bytes(replace(ace.sid)) + ace.condition
        entries += struct.pack("<BBHI", ace.type, ace.flags, 8 + len(body), ace.mask) + body
    revision = 4 if any(ace.objects for ace in aces) else 2
    return struct.pack("<BBHHH", revision, 0, 8 + len(entries), len(aces), 0) + entries


def _meaning(data: bytes) -> Descriptor | bytes:
    parsed = parse(data)
    if parsed is None:
        return data
    protection = _DACL_PROTECTED | (_SACL_PROTECTED if parsed.sacl else 0)
    return parsed._replace(control=parsed.control & protection, sacl=parsed.sacl or None)


def _account(sid: str) -> str:
    return _ACCOUNTS.get(sid, sid or "nobody")


def _describe_ace(ace: Ace) -> str:
    verb = _ACE_VERBS.get(ace.type, f"entry of type {ace.type} for")
    notes = []
    if ace.flags & _INHERITED:
        notes.append("inherited")
    if ace.flags & _INHERIT_ONLY:
        notes.append("children only")
    elif ace.flags & 0x3:
        notes.append("with children")
    words = f"{verb} {_account(ace.sid)} {_RIGHTS.get(ace.mask, hex(ace.mask))}"
    return f"{words} ({', '.join(notes)})" if notes else words
