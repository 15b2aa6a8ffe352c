"""Replaces the source's environment values with the target's, in one pass."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from portal.changes import paths
from portal.changes.model import Address, FileState, State, ValueState
from portal.changes.states import has_contents
from portal.formats import policy, registry, security, text
from portal.plans.library import Library
from portal.plans.search import word_edges
from portal.plans.values import ValueMap

# Never edited, even when they look like text: they are code, or signed, or hold offsets.
_SEALED_SUFFIXES = frozenset(
    [
        "bin",
        "cab",
        "cat",
        "com",
        "dll",
        "drv",
        "exe",
        "inf",
        "jar",
        "lnk",
        "manifest",
        "msi",
        "msp",
        "mst",
        "mum",
        "ocx",
        "pdf",
        "sys",
        "zip",
    ]
)
_SID = re.compile(r"S-1-\d{1,9}(?:-\d{1,10}){1,15}")


class Rewriter:
    def __init__(self, replacements: Mapping[str, str], library: Library) -> None:
        self.library = library
        self._longest_first = sorted(replacements.items(), key=lambda pair: (-len(pair[0]), pair))
        self._signs = [old.casefold() for old in replacements]
        self._pattern = re.compile(
            "|".join(f"({_bounded(old)})" for old, _ in self._longest_first), re.IGNORECASE
        )
        self._sids = {
            old.upper(): new.upper()
            for old, new in replacements.items()
            if _is_sid(old.upper()) and _is_sid(new.upper())
        }
        self.descriptor = cache(lambda data: security.replace_sids(data, self._sid))

    @classmethod
    def of(cls, values: ValueMap, library: Library) -> Rewriter:
        # A target value that holds a source value stays whole, by being replaced with itself.
        sources = {old.casefold() for old in values.replacements}
        whole = {
            target: target
            for target in values.targets
            if target.casefold() not in sources and any(old in target.casefold() for old in sources)
        }
        return cls(whole | values.replacements, library)

    def text(self, words: str) -> str:
        folded = words.casefold()
        if not any(sign in folded for sign in self._signs):
            return words
        return self._pattern.sub(self._replacement, words)

    def state(self, address: Address, state: State | None) -> State | None:
        if state is None or not self._signs:
            return state
        if isinstance(state, ValueState):
            return ValueState(state.type, self._data(state.type, state.data))
        if self._sids:
            state = replace(state, security=self.descriptor(state.security))
        if not (isinstance(state, FileState) and is_editable(address, state)):
            return state
        return self.file(state) if self.library.found_in(state).mentioned else state

    def file(self, file: FileState) -> FileState:
        data = self.library.read(file)
        return file if data is None else self.library.with_contents(file, self._contents(data))

    def _replacement(self, match: re.Match[str]) -> str:
        assert match.lastindex
        return self._longest_first[match.lastindex - 1][1]

    def _data(self, value_type: int, data: bytes) -> bytes:
        if value_type in registry.STRING_TYPES:
            return registry.encode(self.text(registry.decode(data))) + data[len(data) & ~1 :]
        return self.descriptor(data) if self._sids and data[:1] == b"\1" else data

    def _contents(self, data: bytes) -> bytes:
        """Unchanged where rewriting is not safe. The leftover search then reports the value."""
        try:
            if data.startswith(b"PReg"):
                return policy.build(
                    policy.Record(self.text(key), self.text(name), kind, self._data(kind, value))
                    for key, name, kind, value in policy.parse(data)
                )
            decoded = text.decode(data)
            if decoded and not decoded.is_signed:
                return decoded.encode(self.text(decoded.text))
        except ValueError:
            pass
        return data

    def _sid(self, sid: str) -> str:
        """A value may name one account, or a domain whose accounts keep their numbers."""
        domain, _, account = sid.rpartition("-")
        if sid not in self._sids and domain in self._sids:
            return f"{self._sids[domain]}-{account}"
        return self._sids.get(sid, sid)


def is_editable(address: Address, file: FileState) -> bool:
    return has_contents(file) and paths.suffix(address.path) not in _SEALED_SUFFIXES


def _bounded(value: str) -> str:
    starts, ends = word_edges(value)
    return r"(?<![\w-])" * starts + re.escape(value) + r"(?![\w-])" * ends


def _is_sid(value: str) -> bool:
    return bool(_SID.fullmatch(value)) and all(int(part) < 2**32 for part in value.split("-")[1:])
