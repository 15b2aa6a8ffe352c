"""What a scan leaves behind: its verdict, and the tables from which a diff works."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from portal.hives.findings import Finding
from portal.hives.reader import Hive

# What is wrong with a key, as bits.
SUBKEYS_MISSING = 1  # it may have subkeys that the index lacks
SUBKEYS_DOUBTFUL = 2  # it may list subkeys under names that are not theirs
STRAY = 4  # it belongs under another key
CLASS_LOST = 8
VALUES_MISSING = 16
DATA_LOST = 32  # of at least one value
VALUES_REPEATED = 64
UNSORTED = 128  # by our case table, which is no proof of damage


class Tree(NamedTuple):
    """Columns with a row per key. The root is row 0, and each subtree is one run of rows."""

    cell: Sequence[int]
    end: Sequence[int]  # the first row after the key's subtree
    damage: Sequence[int]
    descriptor: Sequence[int]  # a position in `descriptors`
    # These two have one more row, so that the next row always says where a key's share ends.
    content_start: Sequence[int]
    first_value: Sequence[int]

    value_cell: Sequence[int]  # a row per value
    value_is_whole: Sequence[int]
    descriptors: list[bytes | None]  # None where unreadable
    # Each key's name, link flag, class, values and subkey count, free of offsets and times. Two
    # sound subtrees with equal runs of it differ in nothing but, perhaps, their permissions.
    content: memoryview


class HiveIndex(NamedTuple):
    hive: Hive
    tree: Tree
    findings: list[Finding]

    def __repr__(self) -> str:
        return f"<HiveIndex {self.status}, {self.keys} keys, {self.values} values>"

    @property
    def status(self) -> Literal["clean", "dirty", "damaged"]:
        if any(finding.severity != "note" for finding in self.findings):
            return "damaged"
        return "clean" if self.hive.records.header.is_clean else "dirty"

    @property
    def keys(self) -> int:
        """How many could be reached, the root included."""
        return len(self.tree.cell)

    @property
    def values(self) -> int:
        return len(self.tree.value_cell)
