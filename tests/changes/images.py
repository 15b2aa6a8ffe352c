"""Windows images in memory. The hives are written by the lab's regf code, not by the product."""

from base64 import b64encode
from copy import deepcopy
from dataclasses import dataclass, replace
from hashlib import sha256

from lab.regf import Hive
from lab.security import descriptor
from portal.changes.compare import compare
from portal.changes.image import Image
from portal.changes.model import VOLUME, Class, Kind
from portal.changes.verdicts import judge
from portal.plans.model import Pick, Source
from portal.plans.planner import make_plan

SZ, EXPAND_SZ, BINARY, DWORD, LINK, MULTI_SZ = 1, 2, 3, 4, 6, 7
FILE_SECURITY = descriptor("O:BAG:SYD:AI(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;0x1200a9;;;BU)")
SERVICES = r"SYSTEM\CurrentControlSet\Services"
SESSION_MANAGER = r"SYSTEM\CurrentControlSet\Control\Session Manager"
CURRENT_VERSION = r"SOFTWARE\Microsoft\Windows\CurrentVersion"
WINDOWS_NT = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion"
TEST = {"sql": "sql-test1", "share": r"\\fs-test\profiles", "site": "Main"}
PROD = {"sql": "sql-prod1", "share": r"\\fs-prod\users", "site": "Main"}


class Blob:
    def __init__(self, data, chunk_size=65536):
        self.data, self.size, self.chunk_size = data, len(data), chunk_size
        self.id = sha256(data).digest()

    def read(self, offset=0, size=None):
        return self.data[offset : None if size is None else offset + size]

    def chunks(self):
        return (self.read(start, self.chunk_size) for start in range(0, self.size, self.chunk_size))


class Store(dict):
    naming_key = b"the key of one site"

    def find(self, sha256s):
        return {sha: self[sha] for sha in sha256s if sha in self}

    def read_each(self, found):
        return (blob.data for blob in found)

    def add(self, data):
        blob = Blob(data)
        self.setdefault(blob.id.hex(), blob)
        return blob.id.hex()


@dataclass
class File:
    path: str
    sha256: str = ""
    size: int = 0
    attributes: int = 0x10
    modified: int = 1
    links: int = 1
    security: bytes = FILE_SECURITY
    error: int = 0
    streams: str = ""
    reparse: bytes = b""


def typed(value):
    """A value's type and data, from the nearest Python value."""
    if isinstance(value, tuple):
        kind, data = value
        return kind, data if isinstance(data, bytes) else typed(data)[1]
    if isinstance(value, str):
        return SZ, f"{value}\0".encode("utf-16-le", "surrogatepass")
    if isinstance(value, list):
        return MULTI_SZ, ("".join(f"{text}\0" for text in value) + "\0").encode("utf-16-le")
    return (BINARY, value) if isinstance(value, bytes) else (DWORD, value.to_bytes(4, "little"))


class Disk:
    def __init__(self, store=None, control_set=1):
        self.store = Store() if store is None else store
        self.control_set = f"ControlSet{control_set:03}"
        self.hives = {"SYSTEM": Hive.create(), "SOFTWARE": Hive.create()}
        self.files = {"\\": File("\\")}
        self.set(r"SYSTEM\Select", Current=control_set)
        for key in (SERVICES, SESSION_MANAGER, CURRENT_VERSION, WINDOWS_NT):
            self.set(key)
        for folder in (r"\Windows\System32\config", r"\Program Files"):
            self.folder(folder)

    def copy(self):
        twin = Disk(self.store)
        twin.control_set, twin.files = self.control_set, deepcopy(self.files)
        twin.hives = {area: Hive(hive.flush()) for area, hive in self.hives.items()}
        return twin

    def key(self, path, create=False):
        area, _, path = path.replace("CurrentControlSet", self.control_set).partition("\\")
        return self.hives[area].create_key(path) if create else self.hives[area].key(path)

    def set(self, path, values=(), **more):
        key = self.key(path, create=True)
        for name, value in dict(values, **more).items():
            key.set_value(name, *typed(value))
        return self

    def get(self, path, name):
        key = self.key(path)
        value = key and key.value(name)
        return value and tuple(value)

    def delete(self, path, name=None):
        if path.startswith("\\"):
            prefix = path.upper() + "\\"
            self.files = {p: f for p, f in self.files.items() if not (p + "\\").startswith(prefix)}
        elif name is None:
            parent, _, leaf = path.rpartition("\\")
            self.key(parent).delete_subkey(leaf)
        else:
            self.key(path).delete_value(name)
        return self

    def folder(self, path, **fields):
        if path and path.upper() not in self.files:
            self.folder(path.rpartition("\\")[0])
            self.files[path.upper()] = File(path, **fields)
        return self

    def write(self, path, data, **fields):
        self.folder(path.rpartition("\\")[0])
        file = self.files.get(path.upper()) or File(path, attributes=0x20)
        self.files[path.upper()] = replace(
            file, sha256=self.store.add(data), size=len(data), **fields
        )
        return self

    def file(self, path):
        return self.files.get(path.upper())

    def read(self, path):
        return self.file(path) and self.store[self.file(path).sha256].data

    def image(self):
        ids = {file.security: sha256(file.security).hexdigest()[:8] for file in self.files.values()}
        lines = sorted(f"#{id_}\t{b64encode(data).decode()}" for data, id_ in ids.items())
        for _, file in sorted(self.files.items(), key=lambda item: item[0].split("\\")):
            fields = file.path, file.attributes, file.size, file.modified, file.links
            fields += ids[file.security], file.error, file.streams
            lines.append(
                "\t".join(map(str, (*fields, b64encode(file.reparse).decode(), file.sha256)))
            )
        hives = {
            area: Blob(hive if isinstance(hive, bytes) else hive.flush())
            for area, hive in self.hives.items()
        }
        return Image(hives, Blob("".join(f"{line}\n" for line in lines).encode()), self.store)

    def applied(self, plan):
        """A copy with the plan run on it, as strictly as a server would run it."""
        disk = self.copy()
        for data in plan.new_contents.values():
            disk.store.add(data)
        for operation in plan.operations:
            (disk._run_on_file if operation.address.area == VOLUME else disk._run_on_key)(operation)
        return disk

    def _run_on_file(self, operation):
        path, before, after = operation.address.path, operation.before, operation.after
        found = self.file(path)
        assert (found is None) == (before is None)
        if operation.kind is Kind.PERMISSION:
            assert found.security == before.security
            found.security = after.security
            return
        assert not found or (found.path, found.sha256) == (path, before.sha256)
        if after is None:
            assert not any(other.startswith(path.upper() + "\\") for other in self.files)
            del self.files[path.upper()]
            return
        assert self.file(path.rpartition("\\")[0] or "\\").attributes & 0x10
        assert after.is_folder or self.store[after.sha256].size == after.size
        fields = after.sha256, after.size, after.attributes, after.modified
        self.files[path.upper()] = File(
            path, *fields, security=after.security, streams=after.streams
        )

    def _run_on_key(self, operation):
        address, before, after = operation.address, operation.before, operation.after
        assert "CurrentControlSet" not in address.path
        path = address.area + address.path
        key = self.key(path)
        if operation.kind is Kind.VALUE:
            assert self.get(path, address.name) == (before and (before.type, before.data))
            if after:
                key.set_value(address.name, after.type, after.data)
            else:
                key.delete_value(address.name)
        elif operation.kind is Kind.PERMISSION:
            assert key.security == before.security
            key.security = after.security
        elif after:
            assert key is None
            parent, _, name = path.rpartition("\\")
            self.key(parent).create_subkey(name, after.security, after.is_link, after.class_name)
        else:
            assert not key.values()
            assert not key.subkeys()
            self.delete(path)


def judged(before, after):
    """Each change between two disks, with its verdict."""
    old, new = before.image(), after.image()
    changes = compare(old, new)
    return list(zip(changes, judge(changes, old, new), strict=True))


def source(before, after, values=TEST, only=None, first_id=0):
    """A change set of what is carried by default, or of the changes that `only` accepts."""
    picks = [Pick(first_id + n, *pair) for n, pair in enumerate(judged(before, after))]
    picked = [
        pick
        for pick in picks
        if (only(pick.change) if only else pick.verdict.change_class is Class.CARRY)
    ]
    manual = [pick for pick in picks if pick.verdict.change_class is Class.MANUAL]
    return Source(picked, values, before.image(), after.image(), manual)


def plan(before, after, target, resolutions=(), only=None, values=(TEST, PROD)):
    sources = [source(before, after, values[0], only)]
    return make_plan(sources, target.image(), values[1], dict(resolutions))
