"""What Windows does to a damaged hive as it loads it: repair in silence, mostly by dropping."""

import struct
from collections import Counter
from typing import NamedTuple

from lab.regf import descriptors, layout, names, subkeys, values
from lab.regf.cells import Cells, pack_offsets
from lab.regf.errors import LoadFailed
from lab.regf.layout import NONE
from lab.regf.subkeys import ENTRY_SIZES, Subkeys
from lab.security import BadDescriptor, Descriptor

KEY_NAME = struct.Struct("<4x2sH68xH")
KEY_LINKS = struct.Struct("<4x2xH12xII4xI4xIIII22xH")


class Repair(NamedTuple):
    path: str
    loss: str


class Healer:
    def __init__(self, cells: Cells, root: int) -> None:
        self._cells = cells
        self._root = root
        # A cell leaves this when its owner claims it, so a cycle or a second owner finds no room.
        self._room = cells.survey()
        self._references: Counter[int] = Counter()
        self._repairs: list[Repair] = []

    def heal(self) -> list[Repair]:
        """Repair the cells, and return what was lost. Corrections that lose nothing are silent."""
        cells, root = self._cells, self._root
        if not self._claim_key(root) or not self._claim_descriptor(
            cells.get(root, layout.SECURITY)
        ):
            raise LoadFailed("The hive's root key is damaged.")
        self._references[cells.get(root, layout.SECURITY)] = 0
        pending = [(root, cells.get(root, layout.PARENT), "")]
        while pending:
            key, parent, path = pending.pop()
            children = self._heal_key(key, parent, path or "\\")
            pending += [(child, key, f"{path}\\{name}") for child, name in children]
        self._heal_ring()
        return self._repairs

    def _heal_key(self, key: int, parent: int, path: str) -> list[tuple[int, str]]:
        cells = self._cells
        flags, stated_parent, subkey_count, subkey_list, *rest = KEY_LINKS.unpack_from(
            cells.bins, key
        )
        value_count, value_list, security, class_cell, class_size = rest
        if stated_parent != parent:
            cells.set(key, layout.PARENT, parent)
        if security not in self._references and not self._claim_descriptor(security):
            security = cells.get(parent, layout.SECURITY)
            cells.set(key, layout.SECURITY, security)
            self._lose(path, "its permissions, replaced by its parent's")
        self._references[security] += 1
        if class_size and not self._claim(class_cell, class_size):
            cells.set(key, layout.CLASS, NONE)
            cells.set_word(key, layout.CLASS_SIZE, 0)
            self._lose(path, "its class")
        if value_count and not flags & layout.PREDEFINED_HANDLE:
            self._heal_values(key, path, value_count, value_list)
        return self._heal_subkeys(key, path, subkey_count, subkey_list) if subkey_count else []

    def _heal_values(self, key: int, path: str, count: int, listing: int) -> None:
        cells = self._cells
        listed = cells.offsets(listing, count) if self._claim(listing, 4 * count) else ()
        kept = [value for value in listed if self._claim_value(value)]
        if len(kept) < count:
            if kept:
                cells.write(listing, pack_offsets(kept))
            cells.write(
                key, pack_offsets([len(kept), listing if kept else NONE]), layout.VALUE_COUNT
            )
            self._lose(path, f"{count - len(kept)} of its values")

    def _heal_subkeys(self, key: int, path: str, count: int, top: int) -> list[tuple[int, str]]:
        lists, listed = self._claim_lists(top)
        kept, previous = [], ""
        for child in listed:
            name = self._claim_key(child)
            if (folded := names.fold(name)) > previous:
                kept.append((child, name))
                previous = folded
            else:
                self._lose(path, f"the subkey {name}" if name else "a subkey that cannot be read")
        if not listed:
            self._lose(path, "all its subkeys")
        if not listed or not count == len(listed) == len(kept):
            self._relist(key, lists, kept)
        return kept

    def _relist(self, key: int, old_lists: list[int], children: list[tuple[int, str]]) -> None:
        for cell in old_lists:
            self._cells.release(cell)
        self._cells.set(key, layout.SUBKEY_COUNT, 0)
        self._cells.set(key, layout.SUBKEY_LIST, NONE)
        siblings = Subkeys(self._cells, key)
        for child, name in children:
            siblings.insert(siblings.locate(name), child)

    def _heal_ring(self) -> None:
        cells, used = self._cells, list(self._references)
        for cell, count in self._references.items():
            cells.set(cell, descriptors.REFERENCES, count)
        ring, cell = set(), used[0]
        while cell in self._references and cell not in ring:
            ring.add(cell)
            following = cells.get(cell, descriptors.NEXT)
            links_back = following in self._references and cells.get(
                following, descriptors.PREVIOUS
            )
            cell = following if links_back == cell else NONE
        if cell != used[0] or len(ring) != len(used):
            for first, second in zip(used, used[1:] + used[:1], strict=True):
                descriptors.link(cells, first, second)

    def _claim(self, cell: int, size: int) -> bool:
        return self._room.pop(cell, -1) >= size

    def _claim_record(self, cell: int, signatures: tuple[bytes, ...], size: int) -> int:
        """The room in a cell that holds the expected record, or 0. Another's cell is left be."""
        if self._room.get(cell, 0) < size or not self._cells.bins.startswith(signatures, cell + 4):
            return 0
        return self._room.pop(cell)

    def _claim_key(self, key: int) -> str:
        """The name of a usable key, or nothing."""
        if not (room := self._claim_record(key, (b"nk",), layout.NAME)):
            return ""
        _, flags, size = KEY_NAME.unpack_from(self._cells.bins, key)
        stored = self._cells.read(key, size, layout.NAME) if layout.NAME + size <= room else b""
        return names.decode(stored, flags & layout.COMPRESSED_NAME)

    def _claim_lists(self, top: int) -> tuple[list[int], list[int]]:
        """The cells of a sound subkey list and the keys in it; both empty if any part is bad."""
        cells = self._cells
        if not self._claim_list(top, tuple(ENTRY_SIZES)):
            return [], []
        listed = subkeys.entries(cells, top)
        if cells.read(top, 2) != b"ri":
            return [top], list(listed)
        if not all(self._claim_list(leaf, (b"li", b"lf", b"lh")) for leaf in listed):
            return [], []
        return [top, *listed], [key for leaf in listed for key in subkeys.entries(cells, leaf)]

    def _claim_list(self, cell: int, kinds: tuple[bytes, ...]) -> bool:
        if not (room := self._claim_record(cell, kinds, 4)):
            return False
        size = self._cells.get_word(cell, 2) * ENTRY_SIZES[self._cells.read(cell, 2)]
        return 0 < size <= room - 4

    def _claim_value(self, value: int) -> bool:
        cells = self._cells
        if not (room := self._claim_record(value, (b"vk",), values.HEADER.size)):
            return False
        _, name_size, size, data, _, _ = values.HEADER.unpack_from(cells.bins, value + 4)
        if values.HEADER.size + name_size > room:
            return False
        if size & values.INLINE or not size:
            return bool(size & ~values.INLINE <= 4)
        if not values.is_segmented(cells, size):
            return self._claim(data, size)
        starts = range(0, size, values.SEGMENT)
        return (
            bool(self._claim_record(data, (b"db",), 8))
            and cells.get_word(data, 2) == len(starts)
            and self._claim(cells.get(data, 4), 4 * len(starts))
            and all(
                self._claim(segment, min(values.SEGMENT, size - start))
                for segment, start in zip(values.segments(cells, data), starts, strict=True)
            )
        )

    def _claim_descriptor(self, cell: int) -> bool:
        cells = self._cells
        room = self._claim_record(cell, (b"sk",), descriptors.DESCRIPTOR)
        if not room or descriptors.DESCRIPTOR + cells.get(cell, descriptors.SIZE) > room:
            return False
        try:
            Descriptor.parse(descriptors.read(cells, cell))
        except BadDescriptor:
            return False
        return True

    def _lose(self, path: str, loss: str) -> None:
        self._repairs.append(Repair(path, loss))
