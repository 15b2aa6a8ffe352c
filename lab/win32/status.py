"""How calls fail."""

from enum import IntEnum


class Status(IntEnum):
    BUFFER_OVERFLOW = 0x80000005
    NO_MORE_FILES = 0x80000006
    NO_MORE_ENTRIES = 0x8000001A
    INVALID_INFO_CLASS = 0xC0000003
    INVALID_HANDLE = 0xC0000008
    INVALID_PARAMETER = 0xC000000D
    END_OF_FILE = 0xC0000011
    ACCESS_DENIED = 0xC0000022
    NAME_INVALID = 0xC0000033
    NAME_NOT_FOUND = 0xC0000034
    NAME_COLLISION = 0xC0000035
    PATH_NOT_FOUND = 0xC000003A
    SHARING_VIOLATION = 0xC0000043
    PRIVILEGE_NOT_HELD = 0xC0000061
    INVALID_DESCRIPTOR = 0xC0000079
    WRITE_PROTECTED = 0xC00000A2
    IS_A_FOLDER = 0xC00000BA
    INTERNAL_ERROR = 0xC00000E5
    FOLDER_NOT_EMPTY = 0xC0000101
    CANNOT_DELETE = 0xC0000121
    REGISTRY_IO_FAILED = 0xC000014D
    NOT_A_HIVE = 0xC000015C
    KEY_DELETED = 0xC000017C
    NOT_A_REPARSE_POINT = 0xC0000275
    # Windows would follow the link, out of the image. The lab has nowhere to follow it to.
    LINK_NOT_FOLLOWED = 0xC0000279


WRAPPED_ERROR = 0xC0070000  # with a Win32 code in its lower half

ERRORS = {
    Status.BUFFER_OVERFLOW: 234,
    Status.NO_MORE_FILES: 18,
    Status.NO_MORE_ENTRIES: 259,
    Status.INVALID_INFO_CLASS: 87,
    Status.INVALID_HANDLE: 6,
    Status.INVALID_PARAMETER: 87,
    Status.END_OF_FILE: 38,
    Status.ACCESS_DENIED: 5,
    Status.NAME_INVALID: 123,
    Status.NAME_NOT_FOUND: 2,
    Status.NAME_COLLISION: 183,
    Status.PATH_NOT_FOUND: 3,
    Status.SHARING_VIOLATION: 32,
    Status.PRIVILEGE_NOT_HELD: 1314,
    Status.INVALID_DESCRIPTOR: 1338,
    Status.WRITE_PROTECTED: 19,
    Status.IS_A_FOLDER: 5,
    Status.INTERNAL_ERROR: 1359,
    Status.FOLDER_NOT_EMPTY: 145,
    Status.CANNOT_DELETE: 5,
    Status.REGISTRY_IO_FAILED: 1016,
    Status.NOT_A_HIVE: 1017,
    Status.KEY_DELETED: 1018,
    Status.NOT_A_REPARSE_POINT: 4390,
    Status.LINK_NOT_FOLLOWED: 1920,
}


class Refused(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(hex(status))
        self.status = status


def require(holds: object, otherwise: Status) -> None:
    if not holds:
        raise Refused(otherwise)


def win32_error(status: int) -> int:
    return status & 0xFFFF if status & ~0xFFFF == WRAPPED_ERROR else ERRORS[Status(status)]
