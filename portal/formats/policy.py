"""Registry.pol: a header, then records of the form [key;name;type;size;data] in UTF-16."""

import re
import struct
from collections.abc import Iterable
from typing import NamedTuple

from portal.formats import registry

_HEADER = b"PReg\x01\0\0\0"
_STRING = rb"((?:[^\0].|\0[^\0])*+)\0\0;\0"
_RECORD_HEAD = re.compile(rb"\[\0" + _STRING + _STRING + rb"(.{4});\0(.{4});\0", re.DOTALL)
_DELETE = "**del."


class Record(NamedTuple):
    key: str
    name: str
    type: int
    data: bytes

    @property
    def setting(self) -> str:
        """The name of the value that this record sets or deletes."""
        return self.name[len(_DELETE) :] if self.name.lower().startswith(_DELETE) else self.name


def parse(data: bytes) -> list[Record]:
    """Raises ValueError unless all of the data is a policy file. An empty file has no records."""
    if data and not data.startswith(_HEADER):
        raise ValueError("it does not start with PReg")
    records = []
    offset = len(_HEADER)
    while offset < len(data):
        head = _RECORD_HEAD.match(data, offset)
        if not head:
            raise ValueError(f"no record starts at byte {offset}")
        value_type, size = struct.unpack("<II", head[3] + head[4])
        end = head.end() + size
        if data[end : end + 2] != b"]\0":
            raise ValueError(f"the record at byte {offset} does not end where its size says")
        key, name = registry.decode(head[1]), registry.decode(head[2])
        records.append(Record(key, name, value_type, data[head.end() : end]))
        offset = end + 2
    return records


def build(records: Iterable[Record]) -> bytes:
    return _HEADER + b"".join(
        registry.encode(f"[{record.key}\0;{record.name}\0;")
        + struct.pack("<I2sI2s", record.type, b";\0", len(record.data), b";\0")
        + record.data
        + b"]\0"
        for record in records
    )
