"""Single faults, put into a hive at a chosen key. Save the hive afterwards; edit it no more."""

from collections.abc import Callable

from lab.regf import descriptors, layout, values
from lab.regf.cells import SIZE
from lab.regf.hive import Hive
from lab.regf.key import Key
from lab.regf.layout import PAGE
from lab.regf.subkeys import ENTRY_SIZES, Subkeys, entries
from lab.security import descriptor

NOWHERE = 0x7FFFFFF8


def security_offset(key: Key) -> None:
    """The key's security cell is not one."""
    cells = key.hive.cells
    key.hive.ring.release(cells.get(key.cell, layout.SECURITY))
    cells.set(key.cell, layout.SECURITY, key.cell)


def broken_descriptor(key: Key) -> None:
    """The key's descriptor, which no other key shares, has its access list past its end."""
    cells = key.hive.cells
    key.security = descriptor(f"O:S-1-5-80-{key.cell}G:SYD:(A;CI;KA;;;SY)")
    cells.set(cells.get(key.cell, layout.SECURITY), descriptors.DESCRIPTOR + 16, 0xFFF0)


def list_pointer(key: Key) -> None:
    """The key's subkey list lies outside the hive."""
    _first_leaf(key)
    key.hive.cells.set(key.cell, layout.SUBKEY_LIST, NOWHERE)


def subkey_count(key: Key) -> None:
    """The key counts one subkey more than it lists."""
    _first_leaf(key)
    key.hive.cells.set(key.cell, layout.SUBKEY_COUNT, len(key.subkeys()) + 1)


def unsorted(key: Key) -> None:
    """The key's first two subkeys have changed places."""
    cells, leaf = key.hive.cells, _first_leaf(key, at_least=2)
    size = ENTRY_SIZES[cells.read(leaf, 2)]
    cells.write(leaf, cells.read(leaf, size, 4 + size) + cells.read(leaf, size, 4), 4)


def wrong_hash(key: Key) -> None:
    """The hash beside the key's first subkey does not match its name."""
    cells, leaf = key.hive.cells, _first_leaf(key)
    if cells.read(leaf, 2) != b"lh":
        raise ValueError(f"This fault needs an lh list, and {key.name} has another kind.")
    cells.set(leaf, 8, cells.get(leaf, 8) ^ 1)


def cycle(key: Key) -> None:
    """The key lists itself in place of its first subkey."""
    key.hive.cells.set(_first_leaf(key), 4, key.cell)


def data_pointer(key: Key) -> None:
    """The data of the key's first value of over four bytes lies outside the hive."""
    cells = key.hive.cells
    for value in key.value_cells:
        if 0 < cells.get(value, values.DATA_SIZE) < values.INLINE:
            cells.set(value, values.DATA, NOWHERE)
            return
    raise ValueError(f"This fault needs a value of over four bytes, and {key.name} has none.")


def free_but_referenced(key: Key) -> None:
    """The key's own cell is marked free, while its parent still lists it."""
    bins = key.hive.cells.bins
    SIZE.pack_into(bins, key.cell, -SIZE.unpack_from(bins, key.cell)[0])


def zeroed_page(key: Key) -> None:
    """The page on which the key's cell starts is all zeros, as after a lost write."""
    start = key.cell - key.cell % PAGE
    key.hive.cells.bins[start : start + PAGE] = bytes(PAGE)


FAULTS: dict[str, Callable[[Key], None]] = {
    fault.__name__: fault
    for fault in (
        security_offset,
        broken_descriptor,
        list_pointer,
        subkey_count,
        unsorted,
        wrong_hash,
        cycle,
        data_pointer,
        free_but_referenced,
        zeroed_page,
    )
}


def inject(hive: Hive, fault: str, path: str) -> None:
    key = hive.key(path)
    if key is None:
        raise KeyError(path)
    FAULTS[fault](key)


def _first_leaf(key: Key, at_least: int = 1) -> int:
    leaves = Subkeys(key.hive.cells, key.cell).leaves
    if not leaves or len(entries(key.hive.cells, leaves[0])) < at_least:
        raise ValueError(f"This fault needs {at_least} or more subkeys under {key.name}.")
    return leaves[0]
