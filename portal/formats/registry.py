"""The data of registry values, by type."""

from typing import Literal

SZ, EXPAND_SZ, BINARY, DWORD, DWORD_BIG_ENDIAN, LINK, MULTI_SZ, QWORD = 1, 2, 3, 4, 5, 6, 7, 11
STRING_TYPES = frozenset({SZ, EXPAND_SZ, LINK, MULTI_SZ})

_NUMBERS: dict[int, tuple[int, Literal["little", "big"]]] = {
    DWORD: (4, "little"),
    DWORD_BIG_ENDIAN: (4, "big"),
    QWORD: (8, "little"),
}
_TYPE_NAMES = (
    "NONE SZ EXPAND_SZ BINARY DWORD DWORD_BIG_ENDIAN LINK MULTI_SZ RESOURCE_LIST "
    "FULL_RESOURCE_DESCRIPTOR RESOURCE_REQUIREMENTS_LIST QWORD"
)


def type_name(value_type: int) -> str:
    names = _TYPE_NAMES.split()
    return f"REG_{names[value_type]}" if value_type < len(names) else f"type {value_type:#x}"


def decode(data: bytes) -> str:
    """Every whole UTF-16 unit, terminators included."""
    return data[: len(data) & ~1].decode("utf-16-le", "surrogatepass")


def encode(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def string(data: bytes) -> str:
    return decode(data).partition("\0")[0]


def strings(data: bytes) -> list[str]:
    """The strings of a MULTI_SZ. Empty ones between others are kept: they can mean something."""
    text = decode(data).rstrip("\0")
    return text.split("\0") if text else []


def encode_strings(texts: list[str]) -> bytes:
    return encode("".join(f"{text}\0" for text in texts) + "\0")


def number(value_type: int, data: bytes) -> int | None:
    if value_type not in _NUMBERS:
        return None
    size, order = _NUMBERS[value_type]
    return int.from_bytes(data, order) if len(data) == size else None


def from_text(value_type: int, text: str) -> bytes:
    """The data for what a person typed. Raises ValueError, which says what to type."""
    if value_type == MULTI_SZ:
        return encode_strings(text.splitlines())
    if value_type in STRING_TYPES:
        return encode(text if value_type == LINK else f"{text}\0")
    if value_type in _NUMBERS:
        size, order = _NUMBERS[value_type]
        try:
            return int(text, 16 if "x" in text.lower() else 10).to_bytes(size, order)
        except ValueError, OverflowError:
            raise ValueError(f"Type a whole number from 0 to {256**size - 1}.") from None
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise ValueError("Type the bytes in hexadecimal, such as 01 ff.") from None
