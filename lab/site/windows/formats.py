"""Small files that are valid in their format."""

import hashlib
import struct
import uuid
from collections.abc import Mapping

from lab.regf.names import wide
from lab.site.windows.editor import Data, typed

MSI_CLASS = uuid.UUID("000c1084-0000-0000-c000-000000000046")
END_OF_CHAIN, FAT_SECTOR, UNUSED = 0xFFFFFFFE, 0xFFFFFFFD, 0xFFFFFFFF


def filler(seed: str, size: int) -> bytes:
    """Bytes that look random, and are the same for the same seed."""
    return hashlib.shake_128(seed.encode()).digest(size)


def guid(seed: str) -> str:
    return f"{{{uuid.UUID(bytes=filler(seed, 16), version=4)}}}".upper()


def utf16(text: str) -> bytes:
    return wide("\ufeff" + text.replace("\n", "\r\n"))


def binary(name: str, version: str, text: str = "") -> bytes:
    """A 64-bit PE file with one section of data, which holds `text` in UTF-16."""
    data = wide(f"{name}\0{version}\0{text}\0") + filler(name.lower() + version, 600)
    stored = data + bytes(-len(data) % 0x200)
    is_dll = name.lower().endswith(".dll")
    subsystem = 1 if name.lower().endswith(".sys") else 2
    image_size = 0x1000 + len(data) + -len(data) % 0x1000
    headers = (
        struct.pack("<2s22xH34xI", b"MZ", 0x40, 0x40),
        struct.pack("<4sHH12xHH", b"PE", 0x8664, 1, 240, 0x22 | 0x2000 * is_dll),
        struct.pack("<H6xI12xQII", 0x20B, len(stored), 0x140000000, 0x1000, 0x200),
        struct.pack("<H6xH6xII4xH2x", 6, 6, image_size, 0x200, subsystem),
        struct.pack("<4Q4xI128x", 0x100000, 0x1000, 0x100000, 0x1000, 16),
        struct.pack("<8s4I12xI", b".rdata", len(data), 0x1000, len(stored), 0x200, 0x40000040),
    )
    return b"".join(headers).ljust(0x200, b"\0") + stored


def installer(product: str) -> bytes:
    """A compound file of the Windows Installer class: header, FAT, directory and one stream."""

    def entry(name: str, kind: int, child: int, class_id: bytes, start: int, size: int) -> bytes:
        fields = (wide(name), 2 * len(name) + 2, kind, 1, UNUSED, UNUSED, child, class_id)
        return struct.pack("<64sHBB3I16s20xIQ", *fields, start, size)

    header = struct.pack(
        "<8s16x5H10xII4x6I",
        *(bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6),
        *(1, 1, 4096, END_OF_CHAIN, 0, END_OF_CHAIN, 0, 0),
    )
    fat = struct.pack("<10I", FAT_SECTOR, END_OF_CHAIN, *range(3, 10), END_OF_CHAIN)
    directory = (
        entry("Root Entry", 5, 1, MSI_CLASS.bytes_le, END_OF_CHAIN, 0)
        + entry("Product", 2, UNUSED, b"", 2, 4096)
        + struct.pack("<68x3I48x", UNUSED, UNUSED, UNUSED) * 2
    )
    stream = (product.encode() + filler(product, 4096))[:4096]
    return header.ljust(512, b"\xff") + fat.ljust(512, b"\xff") + directory + stream


def policy(settings: Mapping[str, Mapping[str, Data]]) -> bytes:
    """A Registry.pol file, from values by key."""
    records = [b"PReg", struct.pack("<I", 1)]
    for key, values in settings.items():
        for name, data in values.items():
            kind, raw = typed(data)
            numbers = struct.pack("<I2sI2s", kind, wide(";"), len(raw), wide(";"))
            records += [wide(f"[{key}\0;{name}\0;"), numbers, raw, wide("]")]
    return b"".join(records)


def app_config(settings: Mapping[str, str]) -> str:
    lines = "".join(f'    <add key="{key}" value="{value}" />\n' for key, value in settings.items())
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f"<configuration>\n  <appSettings>\n{lines}  </appSettings>\n</configuration>\n"
    )


def manifest(name: str, version: str) -> str:
    """The XML that describes a servicing package or component."""
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        '<assembly xmlns="urn:schemas-microsoft-com:asm.v3" manifestVersion="1.0">\n'
        f'  <assemblyIdentity name="{name}" version="{version}" processorArchitecture="amd64" />\n'
        "</assembly>\n"
    )
