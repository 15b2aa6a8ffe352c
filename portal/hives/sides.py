"""One side of a diff: the keys and values of an index, as far as they can be believed."""

from typing import NamedTuple, Self

lazy import numpy as np

from portal.hives.index import STRAY, SUBKEYS_MISSING, HiveIndex
from portal.hives.names import fold, split_path
from portal.hives.reader import Key
from portal.hives.records import Value


class Node(NamedTuple):
    """What a side has under a name."""

    key: Key | None
    row: int = -1
    damage: int = 0
    trail: tuple[int, ...] = ()  # the cells from the root down to the key


ABSENT = Node(None)
UNKNOWN = Node(None, row=-2)


class Side:
    def __init__(self, index: HiveIndex, numbers: dict[bytes, int], damaged: int) -> None:
        self.hive, self.tree = index.hive, index.tree
        # A number per key, the same on both sides only for a sound key with the same descriptor.
        by_descriptor = [
            damaged if descriptor is None else numbers.setdefault(descriptor, len(numbers))
            for descriptor in self.tree.descriptors
        ]
        marks = np.array(by_descriptor, np.int32)[np.asarray(self.tree.descriptor)]
        marks[np.asarray(self.tree.damage) != 0] = damaged
        self._marks = marks.data

    @classmethod
    def pair(cls, before: HiveIndex, after: HiveIndex) -> tuple[Self, Self]:
        numbers: dict[bytes, int] = {}
        return cls(before, numbers, damaged=-1), cls(after, numbers, damaged=-2)

    def equals(self, first: int, end: int, other: Self, other_first: int, other_end: int) -> bool:
        """Whether two runs of rows are sound and the same, byte for byte."""
        starts, other_starts = self.tree.content_start, other.tree.content_start
        return (
            self._marks[first:end] == other._marks[other_first:other_end]
            and self.tree.content[starts[first] : starts[end]]
            == other.tree.content[other_starts[other_first] : other_starts[other_end]]
        )

    def find(self, path: str) -> Node:
        if not self.tree.cell:
            return UNKNOWN
        node = self._node(0, ABSENT)
        for name in split_path(path):
            found = self.subkeys(node, self.subkey_rows(node)).get(fold(name))
            if not found:
                return UNKNOWN if node is UNKNOWN or node.damage & SUBKEYS_MISSING else ABSENT
            node = found[1]
        return node

    def subkey_rows(self, node: Node) -> list[int]:
        """Last name first, which is the order in which the kernel takes them off its stack."""
        rows, ends = [], self.tree.end
        if node.key:
            row, end = node.row + 1, ends[node.row]
            while row < end:
                rows.append(row)
                row = ends[row]
        return rows

    def subkeys(self, parent: Node, rows: list[int]) -> dict[str, tuple[str, Node]]:
        """By folded name: the name, and the key unless it is a stray or has a namesake."""
        subkeys: dict[str, tuple[str, Node]] = {}
        for row in rows:
            node = self._node(row, parent)
            assert node.key
            name = node.key.name
            folded = fold(name)
            subkeys[folded] = name, UNKNOWN if folded in subkeys or node.damage & STRAY else node
        return subkeys

    def sort_key(self, row: int) -> bytes:
        name = self.hive.records.key(self.tree.cell[row]).name
        return fold(name).encode("utf-16-be", "surrogatepass")

    def values(self, node: Node) -> dict[str, tuple[str, Value | None]]:
        """By folded name: the name, and the value unless its data is lost or it has a namesake."""
        values: dict[str, tuple[str, Value | None]] = {}
        if node.key:
            tree, records = self.tree, self.hive.records
            for row in range(tree.first_value[node.row], tree.first_value[node.row + 1]):
                cell = tree.value_cell[row]
                value = records.value(cell) if tree.value_is_whole[row] else None
                name = value.name if value else records.value_name(cell)
                folded = fold(name)
                values[folded] = name, None if folded in values else value
        return values

    def descriptor(self, node: Node) -> bytes | None:
        return self.tree.descriptors[self.tree.descriptor[node.row]]

    def _node(self, row: int, parent: Node) -> Node:
        cell = self.tree.cell[row]
        key = Key(self.hive, cell, parent.trail)
        return Node(key, row, self.tree.damage[row], (*parent.trail, cell))
