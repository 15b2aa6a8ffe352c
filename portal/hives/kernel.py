"""The one traversal of a hive, compiled by Numba. It validates, and fills the index as it goes."""

from portal.hives import layout as at
from portal.hives.cells import (
    BARE,
    Name,
    claim,
    compare_names,
    has_settled_case,
    hash_name,
    holds,
    keep_bytes,
    keep_word,
    report,
    u16,
    u32,
    upper_case_at,
)
from portal.hives.compiler import kernel, kernel_part
from portal.hives.index import (
    CLASS_LOST,
    DATA_LOST,
    STRAY,
    SUBKEYS_DOUBTFUL,
    SUBKEYS_MISSING,
    UNSORTED,
    VALUES_MISSING,
)
from portal.hives.workspace import CONTESTED, IN_USE, Fault, Workspace

MISNAMED = SUBKEYS_MISSING | SUBKEYS_DOUBTFUL


@kernel
def traverse(w: Workspace, root: int, minor: int) -> None:
    map_cells(w)
    if not claim(w, root, at.KEY_NAME, at.NK):
        report(w, Fault.BAD_ROOT.value, 0, root, 0)
        return
    used = w.used[0]
    push_key(w, root, 0, 0)
    while used["pending"]:
        used["pending"] -= 1
        waiting, row = w.pending[used["pending"]], used["keys"]
        used["keys"] += 1
        key, cell, depth = w.keys[row], waiting["cell"], waiting["depth"]
        key["cell"], key["parent"], key["end"], key["damage"] = cell, waiting["parent"], row + 1, 0
        key["content_start"], key["first_value"] = used["content"], used["values"]
        visit_key(w, row, cell)
        visit_values(w, row, cell, minor)
        queue_subkeys(w, row, cell, depth + 1, minor)
    # Rows are in depth-first order, so a subtree ends where that of its last subkey does.
    for row in range(used["keys"] - 1, 0, -1):
        parent = w.keys[w.keys[row]["parent"]]
        if parent["end"] < w.keys[row]["end"]:
            parent["end"] = w.keys[row]["end"]


@kernel_part
def map_cells(w: Workspace) -> None:
    """Mark where cells in use begin. Free cells keep old records, so no signature can tell."""
    size, start = len(w.cells) * at.CELL_UNIT, 0
    while start + at.BIN_CELLS <= size:
        is_sound = is_bin(w, start)
        end = start + u32(w, start + at.BIN_SIZE) if is_sound else next_bin(w, start + 1, size)
        last = cell = start + at.BIN_CELLS
        while cell < end and cell < size:
            field = u32(w, cell)
            length = 2**32 - field if field >> 31 else field
            if length == 0 or length % at.CELL_UNIT or cell + length > end:
                break
            if field >> 31 and cell + length <= size:
                w.cells[cell // at.CELL_UNIT] |= IN_USE
            last, cell = cell, cell + length
        if not is_sound:
            report(w, Fault.BAD_BIN.value, 0, start, 0)
        elif cell < end and cell < size:
            report(w, Fault.BAD_CELL.value, 0, cell, 0)
            if last // at.PAGE < (cell - 1) // at.PAGE:  # it reaches into the damaged page
                w.cells[last // at.CELL_UNIT] = 0
            end = next_bin(w, cell, size)
        start = end


@kernel_part
def is_bin(w: Workspace, start: int) -> bool:
    size = u32(w, start + at.BIN_SIZE)
    is_placed = u32(w, start) == at.HBIN and u32(w, start + at.BIN_OFFSET) == start
    return is_placed and size > 0 and size % at.PAGE == 0


@kernel_part
def next_bin(w: Workspace, start: int, size: int) -> int:
    start += -start % at.PAGE
    while start + at.BIN_CELLS <= size and not is_bin(w, start):
        start += at.PAGE
    return start


@kernel_part
def visit_key(w: Workspace, row: int, cell: int) -> None:
    if row:  # the root's name and parent mean nothing
        name = key_name(w, cell)
        keep_word(w, name.size << 2 | name.width)
        keep_bytes(w, name.start, name.size)
        parent, named_parent = w.keys[w.keys[row]["parent"]], u32(w, cell + at.KEY_PARENT)
        if named_parent != parent["cell"]:
            is_stray = holds(w, named_parent, at.KEY_NAME, at.NK)
            report(w, Fault.WRONG_PARENT.value, row, named_parent, STRAY * is_stray)
            parent["damage"] |= SUBKEYS_MISSING * is_stray

    class_cell, class_size = u32(w, cell + at.KEY_CLASS), u16(w, cell + at.KEY_CLASS_SIZE)
    keep_word(w, u32(w, cell + at.KEY_SUBKEY_COUNT))
    keep_word(w, class_size << 16 | u16(w, cell + at.KEY_FLAGS) & at.KEY_IS_LINK)
    if class_size and not keep_data(w, class_cell, class_size):
        report(w, Fault.BAD_CLASS.value, row, class_cell, CLASS_LOST)

    w.keys[row]["security"] = security = u32(w, cell + at.KEY_SECURITY)
    if holds(w, security, at.SECURITY_DESCRIPTOR, at.SK):
        w.cells[security // at.CELL_UNIT] |= CONTESTED


@kernel_part
def key_name(w: Workspace, cell: int) -> Name:
    width = 1 if u16(w, cell + at.KEY_FLAGS) & at.KEY_IS_LATIN1 else 2
    return Name(cell + at.KEY_NAME, u16(w, cell + at.KEY_NAME_SIZE), width)


@kernel_part
def visit_values(w: Workspace, row: int, cell: int, minor: int) -> None:
    is_handle = u16(w, cell + at.KEY_FLAGS) & at.KEY_IS_HANDLE
    count = 0 if is_handle else u32(w, cell + at.KEY_VALUE_COUNT)
    value_list = u32(w, cell + at.KEY_VALUE_LIST)
    keep_word(w, count)
    if count and not claim(w, value_list, at.CELL_BODY + 4 * count, BARE):
        report(w, Fault.BAD_VALUE_LIST.value, row, value_list, VALUES_MISSING)
        return
    fits_maxima = True
    for position in range(count):
        value = u32(w, value_list + at.CELL_BODY + 4 * position)
        name = claim_value(w, value)
        if not name.width:
            report(w, Fault.BAD_VALUE.value, row, value, VALUES_MISSING)
            continue
        keep_word(w, name.size << 2 | name.width)
        keep_bytes(w, name.start, name.size)
        keep_word(w, u32(w, value + at.VALUE_TYPE))
        size = u32(w, value + at.VALUE_DATA_SIZE) & ~at.DATA_IS_INLINE
        keep_word(w, size)

        entry = w.values[w.used[0]["values"]]
        w.used[0]["values"] += 1
        entry["cell"], entry["key"] = value, row
        entry["name_hash"] = hash_name(w, name) if count > 1 else 0  # to find namesakes by
        entry["is_whole"] = keep_value_data(w, value, size, minor)
        if not entry["is_whole"]:
            report(w, Fault.BAD_VALUE_DATA.value, row, value, DATA_LOST)
            continue
        fits_maxima &= size <= u32(w, cell + at.KEY_LONGEST_DATA)
        fits_maxima &= 2 * name.size <= name.width * u32(w, cell + at.KEY_LONGEST_VALUE_NAME)
    if not fits_maxima:
        report(w, Fault.LOW_MAXIMUM.value, row, cell, 0)


@kernel_part
def claim_value(w: Workspace, value: int) -> Name:
    """The value's name, of width 0 if the value is unusable."""
    if holds(w, value, at.VALUE_NAME, at.VK):
        size = u16(w, value + at.VALUE_NAME_SIZE)
        width = 1 if u16(w, value + at.VALUE_FLAGS) & at.VALUE_IS_LATIN1 else 2
        is_named = size & (width - 1) == 0 and size <= at.MAX_VALUE_NAME * width
        if is_named and claim(w, value, at.VALUE_NAME + size, at.VK):
            return Name(value + at.VALUE_NAME, size, width)
    return Name(0, 0, 0)


@kernel_part
def keep_value_data(w: Workspace, value: int, size: int, minor: int) -> bool:
    if u32(w, value + at.VALUE_DATA_SIZE) & at.DATA_IS_INLINE or size == 0:
        if size <= 4:
            keep_bytes(w, value + at.VALUE_DATA, size)
        return size <= 4
    cell = u32(w, value + at.VALUE_DATA)
    if size <= at.SEGMENT_SIZE or minor < at.FIRST_MINOR_WITH_SEGMENTS:
        return keep_data(w, cell, size)

    count = -(-size // at.SEGMENT_SIZE)
    if not claim(w, cell, at.SEGMENT_LIST + 4, at.DB) or u16(w, cell + at.SEGMENT_COUNT) != count:
        return False
    segments = u32(w, cell + at.SEGMENT_LIST)
    is_whole = claim(w, segments, at.CELL_BODY + 4 * count, BARE)
    while is_whole and size:
        segments += 4
        share = size if size < at.SEGMENT_SIZE else at.SEGMENT_SIZE
        is_whole, size = keep_data(w, u32(w, segments), share), size - share
    return is_whole


@kernel_part
def keep_data(w: Workspace, cell: int, size: int) -> bool:
    if not claim(w, cell, at.CELL_BODY + size, BARE):
        return False
    keep_bytes(w, cell + at.CELL_BODY, size)
    return True


@kernel_part
def queue_subkeys(w: Workspace, row: int, cell: int, depth: int, minor: int) -> None:
    count, top = u32(w, cell + at.KEY_SUBKEY_COUNT), u32(w, cell + at.KEY_SUBKEY_LIST)
    if count == 0:
        if list_step(w, top) and u16(w, top + at.LIST_COUNT):
            report(w, Fault.WRONG_SUBKEY_COUNT.value, row, cell, SUBKEYS_MISSING)
        return
    if depth > at.MAX_DEPTH:
        report(w, Fault.TOO_DEEP.value, row, cell, SUBKEYS_MISSING)
        return
    has_leaves = holds(w, top, at.LIST_ENTRIES, at.RI)
    if has_leaves and not claim_list(w, row, top):
        return
    listed, is_whole = 0, True
    for position in range(u16(w, top + at.LIST_COUNT) if has_leaves else 1):
        leaf = u32(w, top + at.LIST_ENTRIES + 4 * position) if has_leaves else top
        if holds(w, leaf, at.LIST_ENTRIES, at.RI):
            report(w, Fault.BAD_SUBKEY_LIST.value, row, leaf, SUBKEYS_MISSING)
            is_whole = False
        elif claim_list(w, row, leaf):
            listed += u16(w, leaf + at.LIST_COUNT)
            queue_leaf(w, row, leaf, depth)
            if minor < at.FIRST_MINOR_WITH_LH and u16(w, leaf + at.CELL_BODY) == at.LH:
                report(w, Fault.NEWER_LIST.value, row, leaf, 0)
        else:
            is_whole = False
    if is_whole and listed != count:
        damage = SUBKEYS_MISSING if listed < count else SUBKEYS_DOUBTFUL
        report(w, Fault.WRONG_SUBKEY_COUNT.value, row, cell, damage)


@kernel_part
def list_step(w: Workspace, cell: int) -> int:
    """The size of each entry of a subkey list, or 0 if the cell holds no such list."""
    if not holds(w, cell, at.LIST_ENTRIES, BARE):
        return 0
    signature = u16(w, cell + at.CELL_BODY)
    if signature == at.LF or signature == at.LH:  # these keep a hint beside each offset
        return 8
    return 4 if signature == at.LI or signature == at.RI else 0


@kernel_part
def claim_list(w: Workspace, row: int, cell: int) -> bool:
    step = list_step(w, cell)
    if step:
        size = at.LIST_ENTRIES + step * u16(w, cell + at.LIST_COUNT)
        if claim(w, cell, size, u16(w, cell + at.CELL_BODY)):
            return True
    report(w, Fault.BAD_SUBKEY_LIST.value, row, cell, SUBKEYS_MISSING)
    return False


@kernel_part
def queue_leaf(w: Workspace, row: int, leaf: int, depth: int) -> None:
    used, step, signature = w.used[0], list_step(w, leaf), u16(w, leaf + at.CELL_BODY)
    longest = u16(w, w.keys[row]["cell"] + at.KEY_LONGEST_SUBKEY_NAME)
    for position in range(u16(w, leaf + at.LIST_COUNT)):
        entry = leaf + at.LIST_ENTRIES + step * position
        cell = u32(w, entry)
        if not claim_key(w, cell):
            report(w, Fault.BAD_KEY.value, row, cell, SUBKEYS_MISSING)
            continue
        name = key_name(w, cell)
        if 2 * name.size > name.width * longest:
            report(w, Fault.LOW_MAXIMUM.value, row, cell, 0)
            longest = 2 * at.MAX_KEY_NAME  # once is enough

        if signature == at.LH and u32(w, entry + 4) != hash_name(w, name):
            report_name(w, Fault.WRONG_HASH.value, row, cell, has_settled_case(w, name))
        if used["pending"] and w.pending[used["pending"] - 1]["parent"] == row:
            previous = key_name(w, w.pending[used["pending"] - 1]["cell"])
            order = compare_names(w, previous, name)
            if order >= 0:
                fault = Fault.WRONG_ORDER.value if order else Fault.DUPLICATE_KEY.value
                is_certain = has_settled_case(w, name) and has_settled_case(w, previous)
                report_name(w, fault, row, cell, is_certain)
        push_key(w, cell, row, depth)


@kernel_part
def push_key(w: Workspace, cell: int, parent: int, depth: int) -> None:
    waiting = w.pending[w.used[0]["pending"]]
    waiting["cell"], waiting["parent"], waiting["depth"] = cell, parent, depth
    w.used[0]["pending"] += 1


@kernel_part
def claim_key(w: Workspace, cell: int) -> bool:
    if not holds(w, cell, at.KEY_NAME, at.NK):
        return False
    name = key_name(w, cell)
    is_named = 0 < name.size <= at.MAX_KEY_NAME * name.width and name.size & (name.width - 1) == 0
    if not is_named or not claim(w, cell, at.KEY_NAME + name.size, at.NK):
        return False
    position = 0
    while position < name.size and upper_case_at(w, name, position) != at.BACKSLASH:
        position += name.width
    return position == name.size


@kernel_part
def report_name(w: Workspace, fault: int, row: int, cell: int, is_certain: bool) -> None:
    if is_certain:
        report(w, fault, row, cell, MISNAMED)
    else:
        report(w, Fault.UNCERTAIN_NAME.value, row, cell, UNSORTED)
