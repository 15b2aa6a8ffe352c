"""Hives made with the lab's editor, and plain second opinions on what they hold."""

import io
import random
from datetime import UTC, datetime

import pyregf

from lab.regf import Hive as LabHive
from lab.security import descriptor
from portal.hives import diff, fold, scan

SZ, BINARY, DWORD = 1, 3, 4
CLOCK = datetime(2024, 1, 1, tzinfo=UTC)
LOCKED = descriptor("O:SYG:SYD:P(A;CI;KA;;;SY)")
APP = r"\Vendor\App"


def text(words):
    return (words + "\0").encode("utf-16-le")


def sample(minor_version=5, services=40):
    """A small hive with every kind of record."""
    hive = LabHive.create(minor_version=minor_version, clock=CLOCK)
    for number in range(services):
        service = hive.create_key(rf"\Services\Service{number:04}")
        service.set_value("ImagePath", SZ, text(rf"C:\Windows\service{number}.exe"))
        service.set_value("Start", DWORD, bytes([number % 5, 0, 0, 0]))
        service.create_subkey("Parameters")
    app = hive.create_key(APP)
    app.set_value("Server", SZ, text("sql-test"))
    app.set_value("", SZ, text("default"))
    app.set_value("Empty", BINARY, b"")
    app.set_value("Ключ", BINARY, b"\1\2\3\4")
    for name in ("Alpha", "Beta", "Gamma"):
        app.create_subkey(name).set_value("Name", SZ, text(name))
    vendor = hive.key(r"\Vendor")
    vendor.create_subkey("Classy", class_name=text("class"))
    vendor.create_subkey("Link", link=True)
    vendor.create_subkey("Locked", security=LOCKED)
    vendor.create_subkey("Ünïcode 名前")
    vendor.set_value("Large", BINARY, random.Random(0).randbytes(17_000))
    return hive


def edit_at_random(hive, chance, edits):
    for _ in range(edits):
        parent, key = None, hive.root
        while key.subkeys() and chance.random() < 0.75:
            parent, key = key, chance.choice(key.subkeys())
        name = chance.choice(["a", "B", "_c", "Start", "name", "Zz", "é", "Я"])
        action = chance.randrange(5)
        if action == 0:
            key.create_subkey(name).set_value(name, BINARY, chance.randbytes(6))
        elif action == 1 and parent:
            parent.delete_subkey(key.name)
        elif action == 2 and key.values():
            key.delete_value(chance.choice(list(key.values())))
        else:
            size = chance.choice([0, 4, 5, 7, 300, 16_344, 16_345, 40_000])
            key.set_value(name, chance.choice([BINARY, 0x200000]), chance.randbytes(size))


def libregf_contents(data):
    """{(folded path, folded value name or None): (type, data) or True}.

    libregf cuts strings at their first NUL and misreads data of 1 to 3 bytes, so samples have none.
    """
    file = pyregf.file()
    file.open_file_object(io.BytesIO(data))
    found = {}

    def visit(key, path):
        found[path or "\\", None] = True
        for value in key.values:
            found[path or "\\", fold(value.name or "")] = (value.type, value.data or b"")
        for subkey in key.sub_keys:
            visit(subkey, f"{path}\\{fold(subkey.name)}")

    visit(file.get_root_key(), "")
    return found


def looked_up_contents(key, path=""):
    """The same, through the product's lazy reader."""
    found = {(path or "\\", None): True}
    for value in key.values():
        found[path or "\\", fold(value.name)] = (value.type, value.data)
    for subkey in key.subkeys():
        found |= looked_up_contents(subkey, f"{path}\\{fold(subkey.name)}")
    return found


def dictionary_diff(before, after):
    """{address: op} from two dictionaries of contents."""
    return {
        address: "added" if address not in before else "changed" if address in after else "removed"
        for address in before | after
        if before.get(address) != after.get(address)
    }


def content_ops(differences):
    """The product's diff in the form of `dictionary_diff`, which knows only names and data."""
    return {
        (fold(d.path), None if d.name is None else fold(d.name)): d.op
        for d in differences
        if d.kind == "value" or (d.kind == "key" and d.op != "changed")
    }


def changes(before, after, *roots):
    return [(d.kind, d.op, d.path, d.name) for d in diff(scan(before), scan(after), *roots)]


def alarms(data):
    return {(f.kind, f.path) for f in scan(data).findings if f.severity != "note"}


def dirty_files(folder, before, hive, log_format):
    """The primary file and logs that hold the edits made to `hive` since `before`."""
    path = folder / "SYSTEM"
    path.write_bytes(before)
    hive.save_dirty(path, log_format)
    return path.read_bytes(), [log.read_bytes() for log in sorted(folder.glob("SYSTEM.LOG*"))]
