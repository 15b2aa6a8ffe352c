"""Finds the names that two environments spell differently in the same place."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from portal.hives import fold

MOST_WORDS = 2000

_WORD = re.compile(r"\\\\[\w.$-]+(?:\\[\w.$-]+)?|\w(?:[\w.-]*\w)?")
_ADDRESS = re.compile(r"(?:10|172|192)(?:\.\d{1,3}){3}|S-1-5-21(?:-\d+){3,4}")
_NO_NAME = re.compile(
    r"[^a-z]*|v?\d[\d.-]*\w{0,2}|[0-9a-f-]{8,}|.*\d\.\d.*|.*\.(?:exe|dll|sys|msi|log|tmp|jar)",
    re.IGNORECASE,
)


def differing_names(
    first: str, second: str, environments: tuple[str, str]
) -> Iterator[tuple[str, str]]:
    """Pairs of words that stand in the same place, and look like hosts, shares or databases."""
    same = set(first.splitlines()) & set(second.splitlines())
    one, other = (
        _WORD.findall("\n".join(it for it in side.splitlines() if it not in same))[:MOST_WORDS]
        for side in (first, second)
    )
    matcher = SequenceMatcher(None, [*map(fold, one)], [*map(fold, other)], autojunk=False)
    for tag, start, end, other_start, other_end in matcher.get_opcodes():
        if tag == "replace" and end - start == other_end - other_start:
            for pair in zip(one[start:end], other[other_start:other_end], strict=True):
                if all(map(_is_name, pair)) and any(
                    map(_is_telling, pair, environments, strict=True)
                ):
                    yield pair


def _is_name(word: str) -> bool:
    return bool(_ADDRESS.fullmatch(word)) or (len(word) > 2 and not _NO_NAME.fullmatch(word))


def _is_telling(word: str, environment: str) -> bool:
    """Unlike a plain word, such as Enabled."""
    return bool(re.search(r"[\d.\\_-]", word)) or environment in word.lower()
