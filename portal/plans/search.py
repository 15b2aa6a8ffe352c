"""Finds source values in bytes, as single-byte text and as UTF-16, in any case."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

_WORD_BYTE = r"[0-9A-Za-z_-]"
_WORD_CHARACTER = re.compile(r"[\w-]")
_LOWER = bytes(range(256)).lower()


class Hit(NamedTuple):
    value_name: str
    encoding: str
    offset: int


class Found(NamedTuple):
    leftovers: list[Hit]  # the first of each value
    mentioned: bool  # a source value occurs, if only inside a target value


class _Needle(NamedTuple):
    value_name: str
    encoding: str
    pattern: re.Pattern[bytes]
    covers: list[re.Pattern[bytes]]  # the target values that hold this text


class Search:
    def __init__(self, names: Mapping[str, str], targets: Iterable[str]) -> None:
        """`names` gives the name of each source text."""
        self.texts, targets = frozenset(names), list(targets)
        self._needles: dict[bytes, list[_Needle]] = {}
        for text, name in sorted(names.items()):
            # Whatever the encoding, a match holds this once NULs are dropped and case is lowered.
            sign = max(re.findall(r"[\x01-\x7f]*", text), key=len).lower().encode()
            covers = [target for target in targets if text.lower() in target.lower()]
            self._needles.setdefault(sign, []).extend(
                _Needle(name, label, _pattern(text, wide), [_pattern(c, wide) for c in covers])
                for label, wide in (("ASCII", False), ("UTF-16", True))
            )
        self._margin = 4 * max(map(len, [*names, *targets]), default=0) + 4

    def __bool__(self) -> bool:
        return bool(self._needles)

    def in_bytes(self, data: bytes) -> Found:
        # The NUL completes big-endian text, which is little-endian text one byte later.
        return _first_hits(self._matches(data + b"\0", 0, 0, len(data)))

    def in_chunks(self, chunks: Iterable[bytes]) -> Found:
        return _first_hits(self._streamed_matches(chunks))

    def _streamed_matches(self, chunks: Iterable[bytes]) -> Iterator[tuple[Hit, bool]]:
        """A match is judged only once a margin of bytes on both sides of it is in the window."""
        window, base, done = b"", 0, 0
        for chunk in chain(chunks, [bytes(self._margin)]):
            window += chunk
            stop = max(done, len(window) - self._margin)
            yield from self._matches(window, base, done, stop)
            cut = max(0, stop - self._margin)
            window, base, done = window[cut:], base + cut, stop - cut

    def _matches(self, data: bytes, base: int, start: int, stop: int) -> Iterator[tuple[Hit, bool]]:
        squeezed = data.translate(_LOWER, b"\0")
        for sign, needles in self._needles.items():
            if sign not in squeezed:
                continue
            lowered = data.lower()
            for needle in needles:
                for match in needle.pattern.finditer(lowered, start):
                    if match.start() >= stop:
                        break
                    is_covered = self._is_covered(needle, match)
                    yield Hit(needle.value_name, needle.encoding, base + match.start()), is_covered
                    if not is_covered:
                        break

    def _is_covered(self, needle: _Needle, match: re.Match[bytes]) -> bool:
        around = max(0, match.start() - self._margin), match.end() + self._margin
        return any(
            cover.start() <= match.start() and match.end() <= cover.end()
            for pattern in needle.covers
            for cover in pattern.finditer(match.string, *around)
        )


def word_edges(text: str) -> tuple[bool, bool]:
    """Whether each end of a value needs a boundary. One that is itself a separator does not."""
    return bool(_WORD_CHARACTER.match(text[0])), bool(_WORD_CHARACTER.match(text[-1]))


def _first_hits(matches: Iterable[tuple[Hit, bool]]) -> Found:
    hits: dict[str, Hit] = {}
    mentioned = False
    for hit, is_covered in matches:
        mentioned = True
        if not is_covered and hit.offset <= hits.get(hit.value_name, hit).offset:
            hits[hit.value_name] = hit
    return Found(sorted(hits.values()), mentioned)


def _pattern(text: str, wide: bool) -> re.Pattern[bytes]:
    """For lowered bytes. Only ASCII continues a name: in a binary, any other unit may be data."""
    word = (_WORD_BYTE + (r"\x00" if wide else "")).encode()
    head, *rest = (_forms(character, wide) for character in text)
    starts, ends = word_edges(text)
    # Looking behind only after the first character lets the search skip to that character.
    first = [form + (_boundary_before(form, word, wide) if starts else b"") for form in head]
    last = b"(?!%s)" % word if ends else b""
    return re.compile(b"".join(b"(?:%s)" % b"|".join(forms) for forms in (first, *rest)) + last)


def _boundary_before(form: bytes, word: bytes, wide: bool) -> bytes:
    boundary = b"(?<!%s%s)" % (word, form)
    # The last letter and the NUL of a single-byte string only look like a UTF-16 letter.
    return b"(?:%s|(?<=[ -~]%s%s))" % (boundary, word, form) if wide else boundary


def _forms(character: str, wide: bool) -> list[bytes]:
    forms = set()
    for encoding in ("utf-16-le",) if wide else ("utf-8", "cp1252"):
        for case in (character, character.lower(), character.upper()):
            with suppress(UnicodeEncodeError):
                forms.add(case.encode(encoding).lower())
    return sorted(map(re.escape, forms))
