"""Second readers for the hives that the lab writes."""

import io
import struct
from collections import Counter

import pyregf

from lab.regf import Hive


def libregf_contents(data):
    """{key path: {value name: (type, data)}} in list order, as libregf reads it."""
    file = pyregf.file()
    file.open_file_object(io.BytesIO(data))
    found = {}

    def visit(key, path):
        found[path] = {value.name or "": (value.type, value.data or b"") for value in key.values}
        for subkey in key.sub_keys:
            visit(subkey, (*path, subkey.name))

    visit(file.get_root_key(), ())
    return found


def own_contents(key, path=()):
    found = {path: key.values()}
    for subkey in key.subkeys():
        found |= own_contents(subkey, (*path, subkey.name))
    return found


def cells_in_use(data):
    """Each allocated cell's record by offset, from a plain walk over the bins."""
    found, start = {}, 4096
    while start < 4096 + struct.unpack_from("<I", data, 40)[0]:
        signature, offset, size = struct.unpack_from("<4sII", data, start)
        assert (signature, offset) == (b"hbin", start - 4096)
        at = start + 32
        while at < start + size:
            (length,) = struct.unpack_from("<i", data, at)
            assert length
            assert length % 8 == 0
            if length < 0:
                found[at - 4096] = data[at + 4 : at - length]
            at += abs(length)
        assert at == start + size
        start = at
    return found


def record_kinds(data):
    return Counter(record[:2] for record in cells_in_use(data).values())


def load_bytes(folder, data):
    (folder / "hive").write_bytes(data)
    return Hive.load(folder / "hive")


def bins_of(data):
    return data[4096 : 4096 + struct.unpack_from("<I", data, 40)[0]]
