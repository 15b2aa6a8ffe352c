"""One change in full: its permissions, and for text its lines. All of it masked."""

from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice

from portal.changes.masking import file_text
from portal.changes.model import Address, FileState, State, ValueState
from portal.formats.security import describe
from portal.queries.images import StoredContents

LARGEST_TEXT = 2**20
MOST_LINES = 5000


@dataclass(frozen=True)
class Detail:
    permissions: tuple[str, str]  # before and after
    lines: list[str] | None  # a unified diff; None unless both sides are text that was kept
    is_cut: bool


def detail_of(address: Address, before: State | None, after: State | None) -> Detail:
    permissions = _permissions(before), _permissions(after)
    old, new = _lines(address, before), _lines(address, after)
    if old is None or new is None:
        return Detail(permissions, None, False)
    lines = list(islice(unified_diff(old, new, lineterm=""), 2, MOST_LINES + 3))
    return Detail(permissions, lines[:MOST_LINES], len(lines) > MOST_LINES)


def _permissions(state: State | None) -> str:
    return "" if state is None or isinstance(state, ValueState) else describe(state.security)


def _lines(address: Address, state: State | None) -> list[str] | None:
    if state is None:
        return []
    if not isinstance(state, FileState) or state.size > LARGEST_TEXT:
        return None
    stored = StoredContents().find([state.sha256]).get(state.sha256)
    text = file_text(address, stored.read()) if stored else None
    return None if text is None else text.splitlines()
