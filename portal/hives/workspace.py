"""The arrays that the kernel reads and fills. It allocates nothing itself."""

from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from portal.hives.findings import MAX_LISTED_PER_KIND
from portal.hives.layout import CELL_UNIT, KEY_NAME, PAGE, VALUE_NAME
from portal.hives.names import upper_case_units

# What is known of the cell that starts at an offset, as bits.
IN_USE = 1
CLAIMED = 2  # the walk has met its owner
CONTESTED = 4  # and a second one; or it is a security cell, which nothing may own


class Fault(IntEnum):
    """Named after the kinds of finding."""

    BAD_BIN = 0
    BAD_CELL = 1
    BAD_ROOT = 2
    BAD_KEY = 3
    TOO_DEEP = 4
    BAD_SUBKEY_LIST = 5
    WRONG_ORDER = 6
    DUPLICATE_KEY = 7
    WRONG_HASH = 8
    WRONG_PARENT = 9
    WRONG_SUBKEY_COUNT = 10
    BAD_CLASS = 11
    BAD_VALUE_LIST = 12
    BAD_VALUE = 13
    BAD_VALUE_DATA = 14
    UNCERTAIN_NAME = 15
    LOW_MAXIMUM = 16
    NEWER_LIST = 17


def _table(rows: int | tuple[int, int], columns: str, number: type = np.int32) -> NDArray[Any]:
    return np.empty(rows, [(column, number) for column in columns.split()])


class Workspace(NamedTuple):
    words: NDArray[np.uint32]  # the bins
    upper_case: NDArray[np.uint16]
    cells: NDArray[np.uint8]
    pending: NDArray[Any]  # a stack of the keys that are claimed, but not yet visited
    keys: NDArray[Any]
    values: NDArray[Any]
    content: NDArray[np.uint32]
    faults: NDArray[Any]
    fault_counts: NDArray[np.int64]
    used: NDArray[Any]  # one row: how much of each array is filled


def make_workspace(data: bytes, size: int) -> Workspace:
    """Room for the most that `size` bytes of bins can hold. Untouched rows cost no memory."""
    most_keys = size // KEY_NAME + 1
    return Workspace(
        words=np.frombuffer(data, np.uint32, size // 4, PAGE),
        upper_case=_upper_case(),
        cells=np.zeros(size // CELL_UNIT, np.uint8),
        pending=_table(most_keys, "cell parent depth", np.int64),
        keys=_table(most_keys, "cell parent end damage security content_start first_value"),
        values=_table(size // VALUE_NAME, "cell key name_hash is_whole"),
        # No record's content is longer than its cell, and no cell is read twice.
        content=np.empty(size // 4, np.uint32),
        faults=_table((len(Fault), MAX_LISTED_PER_KIND), "row cell"),
        fault_counts=np.zeros(len(Fault), np.int64),
        used=np.zeros_like(_table(1, "pending keys values content", np.int64)),
    )


@cache
def _upper_case() -> NDArray[np.uint16]:
    table = np.arange(0x10000, dtype=np.uint16)
    units = upper_case_units()
    table[list(units)] = list(units.values())
    return table
