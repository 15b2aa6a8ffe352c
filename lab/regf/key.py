"""A key of a loaded hive, and every edit that can be made to it."""

import struct
from dataclasses import dataclass

from lab.regf import descriptors, layout, names, subkeys, values
from lab.regf.cells import pack_offsets
from lab.regf.layout import NONE
from lab.regf.subkeys import Subkeys
from lab.regf.values import Value
from lab.security import Descriptor, inherit
lazy from lab.regf.hive import Hive

LONGEST_KEY_NAME = 256
LONGEST_VALUE_NAME = 16383
_CONTENTS = (
    *(layout.SUBKEY_COUNT, layout.SUBKEY_LIST, layout.LONGEST_SUBKEY_NAME, layout.LONGEST_CLASS),
    *(layout.VALUE_COUNT, layout.VALUE_LIST, layout.LONGEST_VALUE_NAME, layout.LARGEST_DATA),
)


@dataclass(slots=True, unsafe_hash=True)
class Key:
    """Names match in any case. A `Key` must not be used once it has been deleted."""

    hive: Hive
    cell: int

    @classmethod
    def allocate(cls, hive: Hive, name: str, parent: int, flags: int, security: bytes) -> Key:
        stored, compressed = names.encode(name)
        record = struct.pack(
            "<2sH8s4xI8xII4xI4xI20xH2x",
            *(b"nk", flags | layout.COMPRESSED_NAME * compressed, hive.now(), parent),
            *(NONE, NONE, NONE, NONE, len(stored)),
        )
        cell = hive.cells.allocate(record + stored)
        hive.cells.set(cell, layout.SECURITY, hive.ring.acquire(security))
        return cls(hive, cell)

    @property
    def name(self) -> str:
        return subkeys.name_of(self.hive.cells, self.cell)

    @property
    def is_link(self) -> bool:
        return bool(self._flags & layout.IS_LINK)

    @property
    def class_name(self) -> bytes:
        cells = self.hive.cells
        return cells.read(self._get(layout.CLASS), cells.get_word(self.cell, layout.CLASS_SIZE))

    @property
    def security(self) -> bytes:
        return descriptors.read(self.hive.cells, self._get(layout.SECURITY))

    @security.setter
    def security(self, descriptor: bytes) -> None:
        Descriptor.parse(descriptor)
        old = self._get(layout.SECURITY)
        self._set(layout.SECURITY, self.hive.ring.acquire(descriptor))
        self.hive.ring.release(old)
        self._touch()

    def subkeys(self) -> list[Key]:
        return [Key(self.hive, cell) for cell in Subkeys(self.hive.cells, self.cell).all()]

    def subkey(self, name: str) -> Key | None:
        cell = Subkeys(self.hive.cells, self.cell).locate(name).key
        return None if cell is None else Key(self.hive, cell)

    def subkey_at(self, index: int) -> Key | None:
        cells = Subkeys(self.hive.cells, self.cell).all()
        return Key(self.hive, cells[index]) if index < len(cells) else None

    def hides(self, name: str) -> bool:
        """Whether a listed subkey has a wrong hash, so that Windows cannot find it by name."""
        siblings = Subkeys(self.hive.cells, self.cell)
        return siblings.is_wrongly_hashed(siblings.locate(name), name)

    def create_subkey(
        self, name: str, security: bytes | None = None, link: bool = False, class_name: bytes = b""
    ) -> Key:
        """Open a subkey, or create it. Without `security`, a new one inherits from this key."""
        cells = self.hive.cells
        siblings = Subkeys(cells, self.cell)
        place = siblings.locate(name)
        if place.key is not None:
            return Key(self.hive, place.key)
        name_size = len(names.wide(name))
        if "\\" in name or not 0 < name_size <= 2 * LONGEST_KEY_NAME:
            raise ValueError(f"A key's name has 1 to {LONGEST_KEY_NAME} characters, no backslash.")
        if security is None:
            security = inherit(self.security, container=True)
        else:
            Descriptor.parse(security)
        key = Key.allocate(self.hive, name, self.cell, layout.IS_LINK * link, security)
        if class_name:
            key._set(layout.CLASS, cells.allocate(class_name))
            cells.set_word(key.cell, layout.CLASS_SIZE, len(class_name))
            self._raise_to(layout.LONGEST_CLASS, len(class_name))
        siblings.insert(place, key.cell)
        # The upper half of this field holds flags.
        if name_size > cells.get_word(self.cell, layout.LONGEST_SUBKEY_NAME):
            cells.set_word(self.cell, layout.LONGEST_SUBKEY_NAME, name_size)
        self._touch()
        return key

    def rename_subkey(self, name: str, new_name: str) -> Key:
        """The name is part of a key's cell, so a new cell takes over its values and subkeys."""
        old = self.subkey(name)
        if old is None:
            raise KeyError(name)
        new = self.create_subkey(new_name, old.security, old.is_link, old.class_name)
        for subkey in old.subkeys():
            subkey._set(layout.PARENT, new.cell)
        for field in _CONTENTS:
            empty = new._get(field)
            new._set(field, old._get(field))
            old._set(field, empty)
        self.delete_subkey(name)
        return new

    def delete_subkey(self, name: str) -> None:
        """Delete a subkey with everything under it. Raises KeyError if there is none."""
        siblings = Subkeys(self.hive.cells, self.cell)
        place = siblings.locate(name)
        if place.key is None:
            raise KeyError(name)
        doomed = [Key(self.hive, place.key)]
        for key in doomed:  # grows as it is walked, since keys nest deeper than Python's calls
            doomed += key.subkeys()
            key._release()
        siblings.remove(place)
        if not siblings.leaves:
            self.hive.cells.set_word(self.cell, layout.LONGEST_SUBKEY_NAME, 0)
            self._set(layout.LONGEST_CLASS, 0)
        self._touch()

    def values(self) -> dict[str, Value]:
        """Every value by name, in stored order."""
        cells = self.hive.cells
        return {values.name_of(cells, cell): values.read(cells, cell) for cell in self.value_cells}

    def value(self, name: str) -> Value | None:
        cell = self._find_value(name)
        return None if cell is None else values.read(self.hive.cells, cell)

    def value_at(self, index: int) -> Value | None:
        cells = self.value_cells
        return values.read(self.hive.cells, cells[index]) if index < len(cells) else None

    def set_value(self, name: str, type: int, data: bytes) -> None:
        name_size = len(names.wide(name))
        if name_size > 2 * LONGEST_VALUE_NAME:
            raise ValueError(f"A value's name has at most {LONGEST_VALUE_NAME} characters.")
        cell = self._find_value(name)
        if cell is None:
            cell = values.create(self.hive.cells, name)
            self._list_values([*self.value_cells, cell])
        values.write(self.hive.cells, cell, type, data)
        self._raise_to(layout.LONGEST_VALUE_NAME, name_size)
        self._raise_to(layout.LARGEST_DATA, len(data))
        self._touch()

    def delete_value(self, name: str) -> None:
        """Raises KeyError if there is no such value."""
        cell = self._find_value(name)
        if cell is None:
            raise KeyError(name)
        self._list_values([other for other in self.value_cells if other != cell])
        values.release(self.hive.cells, cell)
        self._touch()

    @property
    def value_cells(self) -> tuple[int, ...]:
        count = 0 if self._flags & layout.PREDEFINED_HANDLE else self._get(layout.VALUE_COUNT)
        return self.hive.cells.offsets(self._get(layout.VALUE_LIST), count)

    def _find_value(self, name: str) -> int | None:
        folded = names.fold(name)
        for cell in self.value_cells:
            if names.fold(values.name_of(self.hive.cells, cell)) == folded:
                return cell
        return None

    def _list_values(self, offsets: list[int]) -> None:
        old = self._get(layout.VALUE_LIST) if self.value_cells else NONE
        if offsets:
            self._set(layout.VALUE_LIST, self.hive.cells.store(old, pack_offsets(offsets)))
        else:
            self.hive.cells.release(old)
            self._set(layout.VALUE_LIST, NONE)
            self._set(layout.LONGEST_VALUE_NAME, 0)
            self._set(layout.LARGEST_DATA, 0)
        self._set(layout.VALUE_COUNT, len(offsets))

    def _release(self) -> None:
        cells = self.hive.cells
        Subkeys(cells, self.cell).release()
        if value_cells := self.value_cells:
            for cell in value_cells:
                values.release(cells, cell)
            self._list_values([])
        if self.class_name:
            cells.release(self._get(layout.CLASS))
        self.hive.ring.release(self._get(layout.SECURITY))
        cells.release(self.cell)

    @property
    def _flags(self) -> int:
        return self.hive.cells.get_word(self.cell, layout.FLAGS)

    def _get(self, field: int) -> int:
        return self.hive.cells.get(self.cell, field)

    def _set(self, field: int, value: int) -> None:
        self.hive.cells.set(self.cell, field, value)

    def _raise_to(self, field: int, size: int) -> None:
        if size > self._get(field):
            self._set(field, size)

    def _touch(self) -> None:
        self.hive.cells.write(self.cell, self.hive.now(), layout.WRITTEN)
