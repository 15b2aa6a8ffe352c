"""Look up keys and values in a hive, without scanning it first."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache

from portal.hives.descriptors import InvalidDescriptor, check_descriptor
from portal.hives.layout import KEY_IS_LINK, MAX_DEPTH
from portal.hives.names import fold, split_path
from portal.hives.records import Records, Source, Unreadable, Value


class Hive:
    """Raises NotAHive. Afterwards, whatever touches damage raises Unreadable."""

    def __init__(self, source: bytes | Source) -> None:
        records = self.records = Records(source)
        # Remembered, so that many look-ups under one large key cost one pass over it.
        self.subkey_cells = cache(records.subkey_list)
        self.subkey_names = cache(
            lambda cell: _Names(records.subkey_list(cell), lambda key: records.key(key).name)
        )
        self.value_names = cache(
            lambda cell, count: _Names(records.offsets(cell, count), records.value_name)
        )
        self.descriptor = cache(lambda cell: _valid(records.security(cell).descriptor))

    @property
    def root(self) -> Key:
        return Key(self, self.records.header.root)

    def key(self, path: str) -> Key | None:
        key = self.root
        for name in split_path(path):
            subkey = key.subkey(name)
            if subkey is None:
                return None
            key = subkey
        return key


class Key:
    __slots__ = ("_hive", "_record", "_trail")

    def __init__(self, hive: Hive, cell: int, ancestors: tuple[int, ...] = ()) -> None:
        if cell in ancestors or len(ancestors) > MAX_DEPTH:
            raise Unreadable(f"The key in cell {cell:#x} contains itself, or lies too deep.")
        self._hive = hive
        self._record = hive.records.key(cell)
        self._trail = (*ancestors, cell)

    def __repr__(self) -> str:
        return f"<Key {self.name!r}>"

    @property
    def name(self) -> str:
        """Empty for the root."""
        return self._record.name

    @property
    def is_link(self) -> bool:
        return bool(self._record.flags & KEY_IS_LINK)

    @property
    def class_name(self) -> bytes:
        return self._hive.records.data(self._record.class_cell, self._record.class_size)

    @property
    def security(self) -> bytes:
        """A self-relative security descriptor of valid structure."""
        return self._hive.descriptor(self._record.security)

    def values(self) -> list[Value]:
        records = self._hive.records
        cells = records.offsets(self._record.value_list, self._record.value_count)
        return [records.value(cell) for cell in _distinct(cells)]

    def value(self, name: str) -> Value | None:
        cell = self._hive.value_names(self._record.value_list, self._record.value_count).find(name)
        return None if cell is None else self._hive.records.value(cell)

    def subkeys(self) -> list[Key]:
        if not self._record.subkey_count:
            return []
        cells = self._hive.records.subkey_list(self._record.subkey_list)
        return [Key(self._hive, cell, self._trail) for cell in _distinct(cells)]

    def subkey(self, name: str) -> Key | None:
        if not self._record.subkey_count:
            return None
        if found := self._bisect(fold(name)):
            return found
        # Only reading every name proves a key absent: the list may be damaged, or sorted by a
        # case table other than ours.
        cell = self._hive.subkey_names(self._record.subkey_list).find(name)
        return None if cell is None else Key(self._hive, cell, self._trail)

    def _bisect(self, folded: str) -> Key | None:
        with suppress(Unreadable):
            cells = self._hive.subkey_cells(self._record.subkey_list)
            read = self._hive.records.key
            position = bisect_left(cells, folded, key=lambda cell: fold(read(cell).name))
            if position < len(cells):
                key = Key(self._hive, cells[position], self._trail)
                return key if fold(key.name) == folded else None
        return None


class _Names:
    """The cells of a list by name. Of two with one name the first counts, as in Windows."""

    def __init__(self, cells: Iterable[int], read_name: Callable[[int], str]) -> None:
        self._cells: dict[str, int] = {}
        self._damage = ""
        for cell in cells:
            try:
                self._cells.setdefault(fold(read_name(cell)), cell)
            except Unreadable as damage:
                self._damage = str(damage)

    def find(self, name: str) -> int | None:
        cell = self._cells.get(fold(name))
        if cell is None and self._damage:
            raise Unreadable(self._damage)  # the damaged record may be the one asked for
        return cell


def _distinct(cells: Sequence[int]) -> Sequence[int]:
    if len(set(cells)) < len(cells):
        raise Unreadable("A list names the same cell twice.")
    return cells


def _valid(descriptor: bytes) -> bytes:
    try:
        check_descriptor(descriptor)
    except InvalidDescriptor as problem:
        raise Unreadable(f"The security descriptor is invalid: {problem}.") from None
    return descriptor
