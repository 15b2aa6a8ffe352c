"""The sorted lists that hold a key's subkeys: one leaf, or an `ri` list of leaves."""

from bisect import bisect_left
from typing import NamedTuple

from lab.regf import layout, names
from lab.regf.cells import WORD, Cells, pack_offsets
from lab.regf.layout import DWORD, NONE, SUBKEY_COUNT, SUBKEY_LIST

ENTRY_SIZES = {b"li": 4, b"lf": 8, b"lh": 8, b"ri": 4}
# Windows sizes these by what fits in one page. A full `lf` first sheds its hints to become `li`.
MOST_IN_LF = 507
MOST_IN_LEAF = 1012


def name_of(cells: Cells, key: int) -> str:
    stored = cells.read(key, cells.get_word(key, layout.NAME_SIZE), layout.NAME)
    return names.decode(stored, cells.get_word(key, layout.FLAGS) & layout.COMPRESSED_NAME)


def entries(cells: Cells, cell: int) -> tuple[int, ...]:
    """The cells that a list of any kind points to."""
    step = ENTRY_SIZES[cells.read(cell, 2)] // 4
    return cells.offsets(cell, cells.get_word(cell, 2) * step, 4)[::step]


class Place(NamedTuple):
    """Where a name is, or would go."""

    leaf: int
    position: int
    key: int | None


class Subkeys:
    def __init__(self, cells: Cells, parent: int) -> None:
        self._cells = cells
        self._parent = parent
        self._count = cells.get(parent, SUBKEY_COUNT)
        top = cells.get(parent, SUBKEY_LIST)
        self._index = top if self._count and cells.read(top, 2) == b"ri" else NONE
        if self._index != NONE:
            self.leaves = list(entries(cells, top))
        else:
            self.leaves = [top] if self._count else []

    def all(self) -> list[int]:
        return [key for leaf in self.leaves for key in entries(self._cells, leaf)]

    def locate(self, name: str) -> Place:
        if not self.leaves:
            return Place(0, 0, None)
        folded = names.fold(name)
        leaf = bisect_left(self.leaves, folded, hi=len(self.leaves) - 1, key=self._last_name)
        keys = entries(self._cells, self.leaves[leaf])
        position = bisect_left(keys, folded, key=self._folded_name)
        found = position < len(keys) and self._folded_name(keys[position]) == folded
        return Place(leaf, position, keys[position] if found else None)

    def is_wrongly_hashed(self, place: Place, name: str) -> bool:
        """Beyond ASCII, the hash depends on a case table, so it is given the benefit of doubt."""
        if place.key is None or not name.isascii():
            return False
        leaf = self.leaves[place.leaf]
        if self._cells.read(leaf, 2) != b"lh":
            return False
        return bool(self._cells.get(leaf, 8 + 8 * place.position) != names.hashed(name))

    def insert(self, place: Place, key: int) -> None:
        cells = self._cells
        if not self.leaves:
            self.leaves = [cells.allocate(b"lh" if cells.minor_version >= 5 else b"lf", room=12)]
        leaf = self.leaves[place.leaf]
        kind, body = self._read(leaf)
        if kind == b"lf" and len(body) >= MOST_IN_LF * 8:
            kind, body = b"li", pack_offsets(list(entries(cells, leaf)))
        size = ENTRY_SIZES[kind]
        at = place.position * size
        body = body[:at] + self._entry(kind, key) + body[at:]
        if len(body) > MOST_IN_LEAF * size:
            half = len(body) // size // 2 * size
            self.leaves.insert(place.leaf + 1, self._write(NONE, kind, body[half:]))
            body = body[:half]
        self.leaves[place.leaf] = self._write(leaf, kind, body)
        self._attach(self._count + 1)

    def remove(self, place: Place) -> None:
        leaf = self.leaves[place.leaf]
        kind, body = self._read(leaf)
        at = place.position * ENTRY_SIZES[kind]
        if body := body[:at] + body[at + ENTRY_SIZES[kind] :]:
            self._write(leaf, kind, body)
        else:
            self._cells.release(self.leaves.pop(place.leaf))
        self._attach(self._count - 1)

    def release(self) -> None:
        """Free the lists, but not the keys in them."""
        while self.leaves:
            self._cells.release(self.leaves.pop())
        self._attach(0)

    def _attach(self, count: int) -> None:
        if self._index != NONE and not self.leaves:
            self._cells.release(self._index)
            top = self._index = NONE
        elif self._index != NONE or len(self.leaves) > 1:
            top = self._index = self._write(self._index, b"ri", pack_offsets(self.leaves))
        else:
            top = self.leaves[0] if self.leaves else NONE
        self._count = count
        self._cells.set(self._parent, SUBKEY_COUNT, count)
        self._cells.set(self._parent, SUBKEY_LIST, top)

    def _read(self, leaf: int) -> tuple[bytes, bytes]:
        kind = self._cells.read(leaf, 2)
        return kind, self._cells.read(leaf, self._cells.get_word(leaf, 2) * ENTRY_SIZES[kind], 4)

    def _write(self, cell: int, kind: bytes, body: bytes) -> int:
        return self._cells.store(cell, kind + WORD.pack(len(body) // ENTRY_SIZES[kind]) + body)

    def _entry(self, kind: bytes, key: int) -> bytes:
        name = name_of(self._cells, key)
        if kind == b"lh":
            return pack_offsets([key, names.hashed(name)])
        return DWORD.pack(key) + (names.hint(name) if kind == b"lf" else b"")

    def _folded_name(self, key: int) -> str:
        return names.fold(name_of(self._cells, key))

    def _last_name(self, leaf: int) -> str:
        return self._folded_name(entries(self._cells, leaf)[-1])
