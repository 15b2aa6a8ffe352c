"""The kernel's footing: fields, names, the map of cells, and the record of what it meets."""

from typing import NamedTuple

import numpy as np

from portal.hives import layout as at
from portal.hives.compiler import kernel_part
from portal.hives.workspace import CLAIMED, CONTESTED, IN_USE, Workspace

BARE = -1  # in place of a signature, for cells that have none
MICRO_SIGN = 0xB5


class Name(NamedTuple):
    start: int
    size: int  # in bytes
    width: int  # bytes to a character


@kernel_part
def u32(w: Workspace, offset: int) -> int:
    # An unsigned index spares the test for one that counts from the end.
    return np.int64(w.words[np.uint64(offset >> 2)])  # type: ignore[return-value]


@kernel_part
def u16(w: Workspace, offset: int) -> int:
    return u32(w, offset) >> 8 * (offset & 3) & 0xFFFF


@kernel_part
def upper_case_at(w: Workspace, name: Name, position: int) -> int:
    """The character that starts `position` bytes into a name."""
    unit = u16(w, name.start + position) & (0xFF if name.width == 1 else 0xFFFF)
    return np.int64(w.upper_case[unit])  # type: ignore[return-value]


@kernel_part
def hash_name(w: Workspace, name: Name) -> int:
    """The hash that an lh list keeps of a name."""
    total = position = 0
    while position < name.size:
        total = (37 * total + upper_case_at(w, name, position)) & 0xFFFFFFFF
        position += name.width
    return total


@kernel_part
def has_settled_case(w: Workspace, name: Name) -> bool:
    """Whether a name is all Latin-1, basic Cyrillic, or East Asian and without case.

    Elsewhere Windows' case table may differ from ours, so a wrong order or hash proves nothing.
    """
    position = 0
    while position < name.size:
        unit = upper_case_at(w, name, position)
        is_european = (unit < 0x100 and unit != MICRO_SIGN) or 0x400 <= unit < 0x430
        if not (is_european or 0x2E80 <= unit < 0xA640 or 0xAC00 <= unit < 0xFB00):
            return False
        position += name.width
    return True


@kernel_part
def compare_names(w: Workspace, first: Name, second: Name) -> int:
    """Negative if the first sorts before the second, zero if they are the same."""
    one = other = 0
    while one < first.size and other < second.size:
        order = upper_case_at(w, first, one) - upper_case_at(w, second, other)
        if order:
            return order
        one += first.width
        other += second.width
    return (first.size - one) - (second.size - other)


@kernel_part
def holds(w: Workspace, cell: int, size: int, signature: int) -> bool:
    """Whether a cell in use starts here, has `size` bytes or more, and holds such a record."""
    if cell % at.CELL_UNIT or cell // at.CELL_UNIT >= len(w.cells):
        return False
    if not w.cells[cell // at.CELL_UNIT] & IN_USE or 2**32 - u32(w, cell) < size:
        return False
    return signature == BARE or u16(w, cell + at.CELL_BODY) == signature


@kernel_part
def claim(w: Workspace, cell: int, size: int, signature: int) -> bool:
    """Take a cell for its one owner. As none is taken twice, the walk is linear and it ends."""
    if not holds(w, cell, size, signature):
        return False
    state = w.cells[cell // at.CELL_UNIT]
    w.cells[cell // at.CELL_UNIT] |= CONTESTED if state & CLAIMED else CLAIMED
    # Keys name their parent, so the owner of a contested key or subkey list can be told. Of two
    # claims to a value or to bare data, neither can be believed.
    is_anonymous = signature == BARE or signature == at.VK or signature == at.DB
    return not (state & CLAIMED or (state & CONTESTED and is_anonymous))


@kernel_part
def report(w: Workspace, fault: int, row: int, cell: int, damage: int) -> None:
    w.keys[row]["damage"] |= damage
    count = w.fault_counts[fault]
    w.fault_counts[fault] = count + 1
    if count < w.faults.shape[1]:
        entry = w.faults[fault, count]
        entry["row"], entry["cell"] = row, cell


@kernel_part
def keep_word(w: Workspace, word: int) -> None:
    w.content[w.used[0]["content"]] = word
    w.used[0]["content"] += 1


@kernel_part
def keep_bytes(w: Workspace, start: int, size: int) -> None:
    """Add bytes to the content, padded with zeros to a whole word."""
    kept, whole = w.used[0]["content"], size >> 2
    source, target = w.words[start >> 2 :], w.content[kept:]
    for word in range(whole):
        target[word] = source[word]
    w.used[0]["content"] = kept + whole
    if size & 3:
        keep_word(w, u32(w, start + 4 * whole) & (1 << 8 * (size & 3)) - 1)
