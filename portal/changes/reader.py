"""Look-ups in one snapshot, by any case and through CurrentControlSet."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from portal.changes import paths
from portal.changes.image import Image
from portal.changes.model import VOLUME, Address, FileState, KeyState, ValueState
from portal.changes.states import file_state, key_state
from portal.formats import filelist, registry
from portal.hives import Hive, Key, NotAHive, Unreadable, fold


class Reader:
    """`key` and `state` raise Unreadable at damage. The other look-ups find nothing."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self._hives: dict[str, bytes] = {}
        self._keys: dict[tuple[str, str], Key | None] = {}

    def hive_bytes(self, area: str) -> bytes:
        if area not in self._hives:
            self._hives[area] = self.image.hives[area].read() if area in self.image.hives else b""
        return self._hives[area]

    @cached_property
    def control_set(self) -> str:
        """The active control set's name; empty when Select names none that exists."""
        name = f"ControlSet{self.number('SYSTEM', paths.ROOT + 'Select', 'Current') or 0:03}"
        return name if self.has_key("SYSTEM", paths.ROOT + name) else ""

    def on_disk(self, area: str, path: str) -> str:
        if area == "SYSTEM" and paths.is_within(path, paths.CONTROL_SET):
            if not self.control_set:
                raise Unreadable(r"SYSTEM\Select names no control set that exists")
            return paths.ROOT + self.control_set + path[len(paths.CONTROL_SET) :]
        return path

    def key(self, area: str, path: str) -> Key | None:
        place = area, fold(path)
        if place not in self._keys:
            if path == paths.ROOT:
                self._keys[place] = self._root(area)
            else:
                path = self.on_disk(area, path)
                parent = self.key(area, paths.parent(path))
                self._keys[place] = None if parent is None else parent.subkey(paths.leaf(path))
        return self._keys[place]

    def state(self, address: Address) -> KeyState | ValueState | FileState | None:
        if address.area == VOLUME:
            entry = self.entry(address.path)
            if entry and entry.error:
                raise Unreadable(f"{entry.path} could not be read (Win32 error {entry.error})")
            return entry and file_state(entry, self.descriptors)
        key = self.key(address.area, address.path)
        if key is None:
            return None
        if address.name is None:
            return key_state(key)
        value = key.value(address.name)
        return ValueState(value.type, value.data) if value else None

    def spelled(self, address: Address) -> Address:
        """The address of something that exists, with its last name in the case that it has here."""
        area, path = address.area, address.path
        if area == VOLUME:
            return Address(area, filelist.path_of(self._lines[fold(path)]))
        key = self.key(area, path)
        assert key
        if address.name is None:
            return Address(area, paths.join(paths.parent(path), key.name))
        value = key.value(address.name)
        assert value
        return Address(area, path, value.name)

    def has_key(self, area: str, path: str) -> bool:
        with suppress(Unreadable):
            return self.key(area, path) is not None
        return False

    def subkey_names(self, area: str, path: str) -> list[str]:
        with suppress(Unreadable):
            if key := self.key(area, path):
                return [subkey.name for subkey in key.subkeys()]
        return []

    def data(self, area: str, path: str, name: str) -> ValueState:
        with suppress(Unreadable):
            if isinstance(state := self.state(Address(area, path, name)), ValueState):
                return state
        return ValueState(0, b"")

    def text(self, area: str, path: str, name: str) -> str:
        value = self.data(area, path, name)
        return registry.string(value.data) if value.type in registry.STRING_TYPES else ""

    def number(self, area: str, path: str, name: str) -> int | None:
        value = self.data(area, path, name)
        return registry.number(value.type, value.data)

    @property
    def descriptors(self) -> dict[str, bytes]:
        return self._listing[0]

    def unreadable_entries(self) -> list[filelist.Entry]:
        return filelist.unreadable(self._listing[1])

    def entry(self, path: str) -> filelist.Entry | None:
        line = self._lines.get(fold(path))
        return filelist.parse(line) if line else None

    def has_entry(self, path: str) -> bool:
        return fold(path) in self._lines

    def file_paths(self) -> Iterable[str]:
        """Folded, and of folders too."""
        return self._lines.keys()

    def entries_in(self, folder: str) -> list[filelist.Entry]:
        return [filelist.parse(line) for line in self._folders.get(fold(folder), ())]

    def file_bytes(self, path: str) -> bytes | None:
        """None if the file is absent, or its contents were not kept."""
        entry = self.entry(path)
        if entry is None or not entry.sha256:
            return None
        stored = self.image.contents.find([entry.sha256]).get(entry.sha256)
        return stored.read() if stored else None

    def _root(self, area: str) -> Key:
        try:
            return Hive(self.hive_bytes(area)).root
        except NotAHive:
            raise Unreadable(f"{area} is missing or is no hive") from None

    @cached_property
    def _listing(self) -> tuple[dict[str, bytes], list[bytes]]:
        return filelist.split(self.image.files.read())

    @cached_property
    def _lines(self) -> dict[str, bytes]:
        return {fold(filelist.path_of(line)): line for line in self._listing[1]}

    @cached_property
    def _folders(self) -> dict[str, list[bytes]]:
        folders = defaultdict(list)
        for path, line in self._lines.items():
            if path != paths.ROOT:
                folders[paths.parent(path)].append(line)
        return folders
