"""A process as Windows sees it: its privileges, its handles, and what they allow."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from lab.security import BadDescriptor, Descriptor, allows
from lab.win32.machine import Machine
from lab.win32.status import Refused, Status, require
from lab.win32.volume import Volume

DELETE, READ_CONTROL, WRITE_DAC, WRITE_OWNER = 0x10000, 0x20000, 0x40000, 0x80000
SYSTEM_SECURITY = 0x1000000
BACKUP, RESTORE, SECURITY = "SeBackupPrivilege", "SeRestorePrivilege", "SeSecurityPrivilege"
ADMINISTRATOR = ("BA", "BU", "AU", "WD")
OWNER_GROUP_AND_LISTS = 0xF
AUTO_INHERITED, AUTO_INHERIT_REQUESTED = 0xC00, 0x300


@dataclass
class Handle(ABC):
    access: int

    def need(self, access: int) -> None:
        require(self.access & access == access, Status.ACCESS_DENIED)

    @abstractmethod
    def read_security(self) -> bytes: ...

    @abstractmethod
    def write_security(self, descriptor: bytes) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class Process:
    """It belongs to an administrator, whose privileges start disabled."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.privileges: set[str] = set()
        self.volumes: dict[Path, Volume] = {}  # by tree
        self._handles: dict[int, Handle] = {}
        self._numbers = count(4, 4)

    def open(self, handle: Handle) -> int:
        number = next(self._numbers)
        self._handles[number] = handle
        return number

    def handle[H: Handle](self, number: int, kind: type[H], access: int = 0) -> H:
        handle = self._handles.get(number)
        if not isinstance(handle, kind):
            raise Refused(Status.INVALID_HANDLE)
        handle.need(access)
        return handle

    def check_access(self, descriptor: bytes, access: int, rights: tuple[int, ...]) -> None:
        if access & SYSTEM_SECURITY:
            require(SECURITY in self.privileges, Status.PRIVILEGE_NOT_HELD)
        wanted = access & ~SYSTEM_SECURITY
        require(allows(descriptor, ADMINISTRATOR, wanted, rights), Status.ACCESS_DENIED)

    def end(self) -> None:
        for number in reversed(list(self._handles)):
            self.close(number)
        for volume in self.volumes.values():
            volume.save()

    def enable_privilege(self, name: str) -> None:
        self.privileges.add(name)

    def close(self, number: int) -> None:
        self._any(number).close()
        del self._handles[number]

    def query_security(self, number: int, parts: int) -> bytes:
        return self._whole_descriptor(number, parts, READ_CONTROL).read_security()

    def set_security(self, number: int, parts: int, data: bytes) -> None:
        """Like Windows, it lays the descriptor out anew, and changes no child."""
        handle = self._whole_descriptor(number, parts, WRITE_DAC | WRITE_OWNER)
        try:
            given = Descriptor.parse(data)
        except BadDescriptor:
            raise Refused(Status.INVALID_DESCRIPTOR) from None
        require(given.owner and given.group, Status.INVALID_DESCRIPTOR)
        require(RESTORE in self.privileges, Status.PRIVILEGE_NOT_HELD)  # to name any owner
        unrequested = AUTO_INHERITED & ~(given.control << 2)
        control = given.control & ~(unrequested | AUTO_INHERIT_REQUESTED)
        handle.write_security(replace(given, control=control).pack())

    def _whole_descriptor(self, number: int, parts: int, access: int) -> Handle:
        require(parts & OWNER_GROUP_AND_LISTS == OWNER_GROUP_AND_LISTS, Status.INVALID_PARAMETER)
        handle = self._any(number)
        handle.need(access | SYSTEM_SECURITY)
        return handle

    def _any(self, number: int) -> Handle:
        require(number in self._handles, Status.INVALID_HANDLE)
        return self._handles[number]
