"""What a change is: an address, and what stood there before and after."""

from dataclasses import dataclass, replace
from enum import StrEnum

VOLUME = ""
"""The area of files. Every other area is the name of a hive."""

CURRENT_CONTROL_SET = "CurrentControlSet"


class Kind(StrEnum):
    KEY = "key"
    VALUE = "value"
    FILE = "file"  # folders too
    PERMISSION = "permission"  # of a key or file that exists on both sides


class Op(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    UNREADABLE = "unreadable"


class Class(StrEnum):
    CARRY = "carry"
    NOISE = "noise"
    IDENTITY = "identity"
    MANUAL = "manual"


@dataclass(frozen=True, slots=True)
class Address:
    """Where something lives. Spelling is kept, but addresses match without case."""

    area: str
    path: str  # starts with a backslash; the root is a lone backslash
    name: str | None = None  # of a value; the default value's is empty
    element: str | None = None  # a list entry or policy record, picked on its own


@dataclass(frozen=True, slots=True)
class KeyState:
    security: bytes  # self-relative descriptor
    is_link: bool = False
    class_name: bytes = b""


@dataclass(frozen=True, slots=True)
class ValueState:
    type: int
    data: bytes


@dataclass(frozen=True, slots=True)
class FileState:
    attributes: int
    size: int  # 0 for a folder
    modified: int  # FILETIME
    sha256: str  # hex; empty for a folder, a link, or a file that was not hashed
    security: bytes
    links: int = 1  # hard links
    reparse: bytes = b""  # the reparse data of a junction or symbolic link
    streams: str = ""  # names of alternate data streams, joined by colons

    @property
    def is_folder(self) -> bool:
        return bool(self.attributes & 0x10)


@dataclass(frozen=True, slots=True)
class PermissionState:
    security: bytes


type State = KeyState | ValueState | FileState | PermissionState


@dataclass(frozen=True, slots=True)
class Change:
    """One difference between two snapshots. None stands for absent.

    In SYSTEM, the address spells each side's active control set as CurrentControlSet, and
    `control_set` is its name on disk.
    """

    kind: Kind
    op: Op
    address: Address
    before: State | None
    after: State | None
    control_set: str = ""

    @property
    def address_on_disk(self) -> Address:
        if not self.control_set:
            return self.address
        path = self.address.path.replace(CURRENT_CONTROL_SET, self.control_set, 1)
        return replace(self.address, path=path)

    @property
    def path(self) -> str:
        """As people read it: SYSTEM\\ControlSet001\\Services, or \\Windows\\win.ini."""
        return (self.address.area + self.address_on_disk.path).rstrip("\\") or "\\"


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the rules make of a change. Derived, so it can be rebuilt."""

    change_class: Class
    rule: str  # name of the rule that held it back; empty when carried
    group: str  # the program, service, policy or task that it belongs to
    before_text: str  # short, with secrets masked; empty when absent
    after_text: str
    unit: str = ""  # what it is a part of, if it does not work without the other parts
