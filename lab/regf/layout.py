"""Where things lie in the base block and in a key's cell."""

import struct
from functools import reduce
from operator import xor

PAGE = 4096
SECTOR = 512
NONE = 0xFFFFFFFF
UNIX_EPOCH = 11_644_473_600 * 10**7  # as a FILETIME

# The base block
PRIMARY_SEQUENCE = 4
SECONDARY_SEQUENCE = 8
SAVED = slice(12, 20)
MINOR_VERSION = 24
FILE_TYPE = 28
ROOT = 36
BINS_SIZE = 40
CHECKSUM = 508

# A key (`nk`), counted from the end of the cell's size
FLAGS = 2
WRITTEN = 4
PARENT = 16
SUBKEY_COUNT = 20
SUBKEY_LIST = 28
VALUE_COUNT = 36
VALUE_LIST = 40
SECURITY = 44
CLASS = 48
LONGEST_SUBKEY_NAME = 52
LONGEST_CLASS = 56
LONGEST_VALUE_NAME = 60
LARGEST_DATA = 64
NAME_SIZE = 72
CLASS_SIZE = 74
NAME = 76

# A key's flags
IS_ROOT = 0x4 | 0x8
IS_LINK = 0x10
COMPRESSED_NAME = 0x20
PREDEFINED_HANDLE = 0x40

DWORD = struct.Struct("<I")


def dword(data: bytes | bytearray, at: int) -> int:
    value: int = DWORD.unpack_from(data, at)[0]
    return value


def checksum(base: bytes | bytearray) -> int:
    total: int = reduce(xor, struct.unpack_from("<127I", base))
    return {0: 1, NONE: NONE - 1}.get(total, total)


def is_sound(base: bytes | bytearray) -> bool:
    return len(base) >= SECTOR and base[:4] == b"regf" and dword(base, CHECKSUM) == checksum(base)


def is_clean(base: bytes | bytearray) -> bool:
    return is_sound(base) and dword(base, PRIMARY_SEQUENCE) == dword(base, SECONDARY_SEQUENCE)


def stamped(base: bytes | bytearray, fields: dict[int, int]) -> bytearray:
    """A copy of a base block with some fields set, and its checksum made right."""
    result = bytearray(base)
    for at, value in fields.items():
        DWORD.pack_into(result, at, value & NONE)
    DWORD.pack_into(result, CHECKSUM, checksum(result))
    return result


def filetime(timestamp: float) -> bytes:
    return (int(timestamp * 10**7) + UNIX_EPOCH).to_bytes(8, "little")
