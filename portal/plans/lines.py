"""Three-way merge of text, by line."""

from difflib import SequenceMatcher
from typing import NamedTuple

MOST_LINES = 5000
"""Matching lines takes quadratic time at worst, so longer files are left to a person."""


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """None where the two sides' edits touch, or where merging again would change the result."""
    merged = _merge(base, ours, theirs)
    return merged if merged is not None and _merge(base, merged, theirs) == merged else None


def _merge(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    if max(len(base), len(ours), len(theirs)) > MOST_LINES:
        return None
    merged: list[str] = []
    position = -1
    for edit in sorted(_edits(base, ours) | _edits(base, theirs)):
        if edit.start <= position:
            return None
        merged += [*base[max(position, 0) : edit.start], *edit.lines]
        position = edit.end
    return merged + base[max(position, 0) :]


def _edits(base: list[str], side: list[str]) -> set[_Edit]:
    return {
        _Edit(start, end, tuple(side[first:last]))
        for tag, start, end, first, last in SequenceMatcher(None, base, side).get_opcodes()
        if tag != "equal"
    }
