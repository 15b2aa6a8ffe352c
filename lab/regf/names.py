"""Names of keys and values, which Windows treats as counted runs of UTF-16 units."""

import struct
from functools import cache


def wide(name: str) -> bytes:
    return name.encode("utf-16-le", "surrogatepass")


def encode(name: str) -> tuple[bytes, bool]:
    """The stored form of a name, and whether that is the compressed one."""
    try:
        return name.encode("latin-1"), True
    except UnicodeEncodeError:
        return wide(name), False


def decode(stored: bytes | bytearray, compressed: int) -> str:
    if compressed:
        return stored.decode("latin-1")
    return stored[: len(stored) & ~1].decode("utf-16-le", "surrogatepass")


def fold(name: str) -> str:
    """One upper-cased character per UTF-16 unit, so that `==` and `<` agree with Windows."""
    if name.isascii():
        return name.upper()
    return "".join(_upper(unit) for (unit,) in struct.iter_unpack("<H", wide(name)))


@cache
def _upper(unit: int) -> str:
    # Windows' table has only pairs that map both ways, so sharp s and the micro sign stay.
    letter = chr(unit)
    upper = letter.upper()
    return upper if len(upper) == 1 and upper.lower() == letter else letter


def hashed(name: str) -> int:
    """What an `lh` list keeps beside each key."""
    result = 0
    for letter in fold(name):
        result = (result * 37 + ord(letter)) & 0xFFFFFFFF
    return result


def hint(name: str) -> bytes:
    """What an `lf` list keeps beside each key."""
    stored, compressed = encode(name[:4])
    return (stored if compressed else b"").ljust(4, b"\0")
