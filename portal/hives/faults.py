"""Put the kernel's faults into words, without any value's name or data: they may be secret."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from portal.hives import layout as at
from portal.hives.records import Records, Unreadable, decode_name
from portal.hives.workspace import CLAIMED, CONTESTED, IN_USE, Fault

_MESSAGES = {
    Fault.BAD_BIN: "The bin at {cell:#x} has no valid header.",
    Fault.BAD_CELL: "The cell at {cell:#x} has an impossible size, so the rest of its bin is lost.",
    Fault.BAD_ROOT: "The root key is unreadable: {cause}.",
    Fault.BAD_KEY: "A subkey is unreadable: {cause}.",
    Fault.TOO_DEEP: f"The key has subkeys more than {at.MAX_DEPTH} levels deep.",
    Fault.BAD_SUBKEY_LIST: "The list of subkeys is unreadable: {cause}.",
    Fault.WRONG_ORDER: 'Subkey "{name}" is out of order.',
    Fault.DUPLICATE_KEY: 'Two subkeys are named "{name}".',
    Fault.WRONG_HASH: 'The hash listed for subkey "{name}" does not match its name.',
    Fault.WRONG_PARENT: "The key names cell {cell:#x} as its parent, not the key that lists it.",
    Fault.WRONG_SUBKEY_COUNT: "The count of subkeys differs from the number listed.",
    Fault.BAD_CLASS: "The class is unreadable: {cause}.",
    Fault.BAD_VALUE_LIST: "The list of values is unreadable: {cause}.",
    Fault.BAD_VALUE: "A value is unreadable: {cause}.",
    Fault.BAD_VALUE_DATA: "The data of a value is unreadable: {cause}.",
    Fault.UNCERTAIN_NAME: 'Subkey "{name}" is misplaced or wrongly hashed by our case table.',
    Fault.LOW_MAXIMUM: "The key understates its longest name or data.",
    Fault.NEWER_LIST: "The list of subkeys is of a newer kind than the hive's format.",
}


def describe(
    fault: Fault, cell: int, records: Records, cells: NDArray[np.uint8]
) -> tuple[str, str]:
    """A message, and the name of the subkey that the fault is about if that can still be read."""
    name = _remembered_name(records, cell)
    if fault is Fault.BAD_KEY and name and not cells[cell // at.CELL_UNIT] & CLAIMED:
        return f"The key is unreadable: {cause(cell, cells)}.", name
    if fault is Fault.BAD_VALUE_DATA:
        if _field(records, cell + at.VALUE_DATA_SIZE, 4) & at.DATA_IS_INLINE:
            return _MESSAGES[fault].format(cause="its size is impossible"), ""
        cell = _field(records, cell + at.VALUE_DATA, 4)
    return _MESSAGES[fault].format(cell=cell, name=name, cause=cause(cell, cells)), ""


def cause(cell: int, cells: NDArray[np.uint8]) -> str:
    """Why a pointer was not followed."""
    if cell // at.CELL_UNIT >= len(cells):
        return f"offset {cell:#x} is outside the hive"
    state = 0 if cell % at.CELL_UNIT else cells[cell // at.CELL_UNIT]
    if not state & IN_USE:
        return f"the cell at {cell:#x} is free, overwritten or no cell at all"
    if state & CONTESTED:
        return f"cell {cell:#x} is also in use for something else"
    return f"cell {cell:#x} is too small, or does not hold a valid record of that kind"


def _remembered_name(records: Records, cell: int) -> str:
    """The name in a key record, even if its cell is no longer in use."""
    with suppress(Unreadable):
        if _field(records, cell + at.CELL_BODY, 2) == at.NK:
            raw = records.bytes_at(cell + at.KEY_NAME, _field(records, cell + at.KEY_NAME_SIZE, 2))
            name = decode_name(raw, _field(records, cell + at.KEY_FLAGS, 2) & at.KEY_IS_LATIN1)
            if len(name) <= at.MAX_KEY_NAME and "\\" not in name:
                return name
    return ""


def _field(records: Records, offset: int, size: int) -> int:
    return int.from_bytes(records.bytes_at(offset, size), "little")
