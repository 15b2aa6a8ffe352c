"""What writing assumes of Windows, each as a small plan for a scratch hive and folder.

An operation checks the state that it expects and reads back what it wrote, so a plan that runs
to its end has shown that its assumption holds. The hive is unloaded between plans.
"""

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from portal.changes.model import (
    VOLUME,
    Address,
    FileState,
    KeyState,
    Kind,
    PermissionState,
    State,
    ValueState,
)
from portal.plans.model import Operation

HIVE, HIVE_FILE = "SCRATCH", r"\scratch.hive"
CONTENTS = {hashlib.sha256(data).hexdigest(): data for data in (b"first" * 2000, b"second")}

ALLOW, DENY, AUDIT, LABEL = 0x00, 0x01, 0x02, 0x11
INHERITABLE, INHERITED, ON_FAILURE = 0x03, 0x10, 0x80
AUTO_INHERITED, PROTECTED = 0x400, 0x1000
KEY_ALL, FILE_ALL = 0xF003F, 0x1F01FF
EVERYONE, SYSTEM, USERS, LOW_INTEGRITY = (1, 0), (5, 18), (5, 32, 545), (16, 4096)
TRUSTED_INSTALLER = (5, 80, 956008885, 3418522649, 1831038044, 1853292631, 2271478464)
REG_SZ, REG_BINARY, REG_LINK = 1, 3, 6
READ_ONLY, HIDDEN, FOLDER, ARCHIVE, NORMAL = 0x1, 0x2, 0x10, 0x20, 0x80
A_TIME = 132_000_000_000_000_001

Ace = tuple[int, int, int, tuple[int, ...]]  # type, flags, mask, SID


class Trial(NamedTuple):
    name: str
    operations: list[Operation]
    refusal: str = ""  # part of the message that must stop it


def content(sha256: str) -> Iterable[bytes]:
    return [CONTENTS[sha256]]


def trials(token: str) -> list[Trial]:
    return [*_value_trials(), *_key_trials(), *_link_trials(token), *_file_trials()]


def _value_trials() -> list[Trial]:
    key = KeyState(_open(KEY_ALL), class_name="Class".encode("utf-16-le"))
    path = "\\Values\0\ud800"
    values = {
        "": ValueState(REG_SZ, b"odd"),
        "a\0\udc00": ValueState(0xFFFF0011, b""),
        "large": ValueState(REG_BINARY, bytes(range(256)) * 200),
    }
    return [
        Trial(
            "Values of any type, size and name are stored as given",
            [_key(path, None, key), *(_value(path, n, None, v) for n, v in values.items())],
        ),
        Trial(
            "Keys, classes and values survive unloading, and can be deleted",
            [*(_value(path, n, v, None) for n, v in values.items()), _key(path, key, None)],
        ),
    ]


def _key_trials() -> list[Trial]:
    locked, value = KeyState(_locked(KEY_ALL)), ValueState(REG_BINARY, b"1")
    child = KeyState(_inherited(KEY_ALL))
    return [
        Trial(
            "Keys keep the owner, flags, auditing and label that they are given",
            [_key(r"\Locked", None, locked), _key(r"\Parent", None, KeyState(_open(KEY_ALL)))],
        ),
        Trial(
            "A key that denies everyone can be written, given new permissions and deleted",
            [
                _value(r"\Locked", "value", None, value),
                _value(r"\Locked", "value", value, None),
                _key(r"\Locked\Child", None, locked),
                _permission(HIVE, r"\Locked\Child", locked.security, child.security),
                _key(r"\Locked\Child", child, None),
                _key(r"\Locked", locked, None),
            ],
        ),
        Trial(
            "A key's permissions do not spread to its subkeys",
            [
                _key(r"\Parent\Child", None, child),
                _permission(HIVE, r"\Parent", _open(KEY_ALL), locked.security),
                _key(r"\Parent\Child", child, None),
            ],
        ),
    ]


def _link_trials(token: str) -> list[Trial]:
    parent, link = KeyState(_locked(KEY_ALL)), KeyState(_open(KEY_ALL), is_link=True)
    # Should Windows follow it after all, it leads only back into the scratch hive.
    target = rf"\REGISTRY\MACHINE\PvsPortal-{token}-{HIVE}\Links"
    value = ValueState(REG_LINK, target.encode("utf-16-le"))
    path, name = r"\Links\Link", "SymbolicLinkValue"
    return [
        Trial(
            "A link key can be created",
            [
                _key(r"\Links", None, parent),
                _key(path, None, link),
                _value(path, name, None, value),
            ],
        ),
        Trial(
            "A link key is recognised, and not followed",
            [_key(rf"{path}\Beyond", None, parent)],
            refusal="passes through a link key",
        ),
        Trial(
            "A link key can be deleted", [_value(path, name, value, None), _key(path, link, None)]
        ),
    ]


def _file_trials() -> list[Trial]:
    locked, inherited = _locked(FILE_ALL), _inherited(FILE_ALL)
    folder = FileState(FOLDER | HIDDEN, 0, A_TIME, "", locked)
    first, second = (
        FileState(READ_ONLY | HIDDEN, len(data), A_TIME, sha256, locked)
        for sha256, data in CONTENTS.items()
    )
    plain = replace(second, attributes=NORMAL)
    child = replace(second, attributes=ARCHIVE, security=inherited)
    outer, inner = "\\" + "long" * 50, "\\" + "name" * 50 + "\ud800. "
    return [
        Trial(
            "Files keep the contents, attributes, time and permissions that they are given",
            [
                _file(r"\Locked", None, folder),
                _file(r"\Locked\file", None, first),
                _file(r"\Locked\file", first, first),
            ],
        ),
        Trial(
            "A read-only file that denies everyone can be replaced, changed and deleted",
            [
                _file(r"\Locked\file", first, second),
                _file(r"\Locked\file", second, plain),
                _file(r"\Locked\file", plain, second),
                _file(r"\Locked\file", second, None),
                _file(r"\Locked", folder, None),
            ],
        ),
        Trial(
            "A folder's permissions do not spread to its files",
            [
                _file(r"\Parent", None, replace(folder, security=_open(FILE_ALL))),
                _file(r"\Parent\file", None, child),
                _permission(VOLUME, r"\Parent", _open(FILE_ALL), locked),
                _file(r"\Parent\file", child, None),
            ],
        ),
        Trial(
            "Long paths and odd names can be written",
            [
                _file(outer, None, folder),
                _file(outer + inner, None, plain),
                _file(outer + inner, plain, None),
            ],
        ),
    ]


def _key(path: str, before: State | None, after: State | None) -> Operation:
    return Operation(Kind.KEY, Address(HIVE, path), before, after)


def _value(path: str, name: str, before: State | None, after: State | None) -> Operation:
    return Operation(Kind.VALUE, Address(HIVE, path, name), before, after)


def _file(path: str, before: State | None, after: State | None) -> Operation:
    return Operation(Kind.FILE, Address(VOLUME, path), before, after)


def _permission(area: str, path: str, before: bytes, after: bytes) -> Operation:
    states = PermissionState(before), PermissionState(after)
    return Operation(Kind.PERMISSION, Address(area, path), *states)


def _open(rights: int) -> bytes:
    return _descriptor(SYSTEM, PROTECTED | AUTO_INHERITED, [(ALLOW, INHERITABLE, rights, USERS)])


def _inherited(rights: int) -> bytes:
    return _descriptor(SYSTEM, AUTO_INHERITED, [(ALLOW, INHERITED, rights, USERS)])


def _locked(rights: int) -> bytes:
    sacl: list[Ace] = [(AUDIT, ON_FAILURE, rights, EVERYONE), (LABEL, 0, 1, LOW_INTEGRITY)]
    return _descriptor(TRUSTED_INSTALLER, PROTECTED, [(DENY, INHERITABLE, rights, EVERYONE)], sacl)


def _descriptor(
    owner: tuple[int, ...], flags: int, dacl: list[Ace], sacl: list[Ace] | None = None
) -> bytes:
    parts = [_sid(owner), _sid(SYSTEM), _acl(sacl) if sacl else b"", _acl(dacl)]
    offsets = [20 + sum(map(len, parts[:i])) if part else 0 for i, part in enumerate(parts)]
    control = flags | (0x8014 if sacl else 0x8004)  # self-relative, and which lists it has
    return struct.pack("<BxH4I", 1, control, *offsets) + b"".join(parts)


def _acl(aces: list[Ace]) -> bytes:
    body = b"".join(
        struct.pack("<BBHI", kind, flags, 8 + len(_sid(sid)), mask) + _sid(sid)
        for kind, flags, mask, sid in aces
    )
    return struct.pack("<BxHHxx", 2, 8 + len(body), len(aces)) + body


def _sid(sid: tuple[int, ...]) -> bytes:
    authority, *parts = sid
    return bytes([1, len(parts)]) + authority.to_bytes(6) + struct.pack(f"<{len(parts)}I", *parts)
