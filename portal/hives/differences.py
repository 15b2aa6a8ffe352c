"""Compare two scanned hives. Equal subtrees are skipped by comparing bytes, never digests."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from portal.hives.index import (
    CLASS_LOST,
    SUBKEYS_DOUBTFUL,
    SUBKEYS_MISSING,
    UNSORTED,
    VALUES_MISSING,
    HiveIndex,
)
from portal.hives.names import join_path
from portal.hives.reader import Key
from portal.hives.records import Value
from portal.hives.sides import ABSENT, UNKNOWN, Node, Side

Op = Literal["added", "removed", "changed", "unreadable"]


class Difference(NamedTuple):
    kind: Literal["key", "value", "permission"]
    op: Op
    path: str
    name: str | None  # of a value
    before: Key | Value | None
    after: Key | Value | None


def diff(
    before: HiveIndex, after: HiveIndex, before_root: str = "\\", after_root: str = "\\"
) -> Iterator[Difference]:
    """The differences between two subtrees, parents first, with paths relative to the roots.

    What damage hides on either side is "unreadable", even where both sides have the same damage.
    A key that is partly unreadable is followed by the differences in the rest of it.
    """
    old, new = Side.pair(before, after)
    pending = [("\\", old.find(before_root), new.find(after_root))]
    while pending:
        path, was, now = pending.pop()
        if was is UNKNOWN or now is UNKNOWN:
            yield Difference("key", "unreadable", path, None, was.key, now.key)
        elif was.key or now.key:
            yield from _key_differences(path, old, was, new, now)
            yield from _value_differences(path, old, was, new, now)
            pairs = _subkey_pairs(old, was, new, now)
            pending += [(join_path(path, name), one, other) for name, one, other in pairs[::-1]]


def _key_differences(path: str, old: Side, was: Node, new: Side, now: Node) -> Iterator[Difference]:
    def difference(kind: Literal["key", "permission"], op: Op) -> Difference:
        return Difference(kind, op, path, None, was.key, now.key)

    damage = was.damage | now.damage
    if not (was.key and now.key):
        yield difference("key", "removed" if was.key else "added")
    elif was.key.is_link != now.key.is_link or (
        not damage & CLASS_LOST and was.key.class_name != now.key.class_name
    ):
        yield difference("key", "changed")
    if damage & (SUBKEYS_MISSING | VALUES_MISSING | CLASS_LOST):
        yield difference("key", "unreadable")

    descriptors = [side.descriptor(node) for side, node in ((old, was), (new, now)) if node.key]
    if None in descriptors:
        yield difference("permission", "unreadable")
    elif descriptors[0] != descriptors[-1]:
        yield difference("permission", "changed")


def _value_differences(
    path: str, old: Side, was: Node, new: Side, now: Node
) -> Iterator[Difference]:
    if was.key and now.key and old.equals(was.row, was.row + 1, new, now.row, now.row + 1):
        return
    befores, afters = old.values(was), new.values(now)
    for folded, (name, _) in (befores | afters).items():
        before = befores[folded][1] if folded in befores else None
        after = afters[folded][1] if folded in afters else None
        before_is_unknown = not before and (folded in befores or was.damage & VALUES_MISSING)
        after_is_unknown = not after and (folded in afters or now.damage & VALUES_MISSING)
        op: Op
        if before_is_unknown or after_is_unknown:
            op = "unreadable"
        elif not (before and after):
            op = "removed" if before else "added"
        elif (before.type, before.data) != (after.type, after.data):
            op = "changed"
        else:
            continue
        yield Difference("value", op, path, name, before, after)


def _subkey_pairs(old: Side, was: Node, new: Side, now: Node) -> list[tuple[str, Node, Node]]:
    """The subkeys that may differ, matched by name."""
    old_rows, new_rows = old.subkey_rows(was), new.subkey_rows(now)
    if not old_rows and not new_rows:
        return []
    if not (was.damage | now.damage) & (SUBKEYS_DOUBTFUL | UNSORTED):
        old_rows, new_rows = _without_equal_subtrees(old, old_rows, new, new_rows)
    befores, afters = old.subkeys(was, old_rows), new.subkeys(now, new_rows)
    no_before = UNKNOWN if was.damage & SUBKEYS_MISSING or now.damage & SUBKEYS_DOUBTFUL else ABSENT
    no_after = UNKNOWN if now.damage & SUBKEYS_MISSING or was.damage & SUBKEYS_DOUBTFUL else ABSENT
    return [
        (
            name,
            befores.get(folded, (name, no_before))[1],
            afters.get(folded, (name, no_after))[1],
        )
        for folded, (name, _) in sorted((befores | afters).items())
    ]


def _without_equal_subtrees(
    old: Side, old_rows: list[int], new: Side, new_rows: list[int]
) -> tuple[list[int], list[int]]:
    """Step through both lists by name. A misstep would cost time, never hide a difference."""
    old_left, new_left = [], []
    old_end, new_end = old.tree.end, new.tree.end
    while old_rows and new_rows:
        one, other = old_rows[-1], new_rows[-1]
        if old.equals(one, old_end[one], new, other, new_end[other]):
            del old_rows[-1], new_rows[-1]
            continue
        old_name, new_name = old.sort_key(one), new.sort_key(other)
        if old_name <= new_name:
            old_left.append(old_rows.pop())
        if new_name <= old_name:
            new_left.append(new_rows.pop())
    return old_left + old_rows, new_left + new_rows
