"""The damaged target: as it was captured, and as Windows loads it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from portal import hives
from portal.changes import masking, paths
from portal.changes.compare import whole_changes
from portal.changes.image import Image
from portal.changes.model import (
    CURRENT_CONTROL_SET,
    VOLUME,
    Address,
    Change,
    Kind,
    Op,
    State,
    ValueState,
)
from portal.changes.reader import Reader
from portal.changes.states import key_state
from portal.hives import HiveIndex, Key, Unreadable, fold

PERMISSION_FINDINGS = frozenset({"no_owner", "no_dacl", "empty_dacl", "locked_out"})
_LONGEST_STEM = 240


@dataclass(frozen=True)
class Damage:
    kind: str  # of the finding
    address: Address
    captured: Image
    loaded: Image  # once Windows has healed the hive, and `set_aside` has been renamed
    set_aside: Mapping[str, str] = field(default_factory=dict)  # new names, by path
    needs_replacing: bool = False  # the whole hive: Windows refuses it, or its root stays damaged
    last_sound: Image | None = None  # of a file: the nearest ancestor without the damage

    @property
    def area(self) -> str:
        return self.address.area

    @property
    def is_healed(self) -> bool:
        return self.loaded is not self.captured

    @cached_property
    def healing(self) -> list[tuple[Address, Change]]:
        """What loading does to the hive, apart from the branches that are set aside."""
        captured, loaded = Reader(self.captured), Reader(self.loaded)
        found = []
        for address, change in self.changes(self.captured, self.loaded) if self.is_healed else ():
            area, path = address.area, address.path
            if any(paths.is_within(path, branch) for branch in self.set_aside):
                continue
            found.append((address, change))
            # A diff vouches for nothing in a doubtful key, but what can be read of it is at stake.
            is_doubtful = (change.kind, change.op) == (Kind.KEY, Op.UNREADABLE)
            if is_doubtful and not loaded.has_key(area, path) and captured.has_key(area, path):
                key = captured.key(area, path)
                assert key
                for at, state in readable(key, address):
                    kind = Kind.KEY if at.name is None else Kind.VALUE
                    found.append((at, Change(kind, Op.REMOVED, at, state, None)))
        return found

    @cached_property
    def faults(self) -> list[str]:
        return structural_faults(hives.scan(self.captured.hives[self.area].read()))

    def changes(self, before: Image, after: Image) -> list[tuple[Address, Change]]:
        """Those of the damaged hive, each with its address on the target's disk."""
        if self.area == VOLUME:
            return []
        sides = (
            replace(before, hives={self.area: side.hives[self.area]}) for side in (before, after)
        )
        return [
            (self.on_disk(change.address), change)
            for change in whole_changes(*sides)
            if not paths.is_set_aside(change.address.path)
            if change.control_set or change.address.path != paths.CONTROL_SET
        ]

    def on_disk(self, address: Address) -> Address:
        if address.area != "SYSTEM" or not paths.is_within(address.path, paths.CONTROL_SET):
            return address
        return replace(address, path=address.path.replace(CURRENT_CONTROL_SET, self.control_set, 1))

    @cached_property
    def control_set(self) -> str:
        return Reader(self.loaded).control_set or Reader(self.captured).control_set


def address_of(shown: str, image: Image) -> Address:
    """The key or file that a finding names. It shows odd characters as U+FFFD."""
    area, _, inner = shown.partition("\\")
    reader, path = Reader(image), paths.ROOT
    for name in filter(None, inner.split("\\")):
        if "\ufffd" in name:
            entries = reader.entries_in(path) if area == VOLUME else []
            names = reader.subkey_names(area, path) or [paths.leaf(it.path) for it in entries]
            name = next((real for real in names if masking.printable(real) == name), name)
        path = paths.join(path, name)
    return Address(area, path)


def readable(top: Key, address: Address) -> Iterator[tuple[Address, State]]:
    """A branch, parents first, as if it stood at `address`. Of two namesakes the first counts."""
    pending = [(top, address)]
    while pending:
        key, at = pending.pop()
        with suppress(Unreadable):
            yield at, key_state(key)
            with suppress(Unreadable):
                for value in {fold(it.name): it for it in reversed(key.values())}.values():
                    yield replace(at, name=value.name), ValueState(value.type, value.data)
            pending += [
                (it, replace(at, path=paths.join(at.path, it.name))) for it in key.subkeys()
            ]


def structural_faults(index: HiveIndex) -> list[str]:
    """The paths of damage to the hive itself, outside what an earlier repair set aside."""
    return [
        finding.path
        for finding in index.findings
        if finding.severity != "note" and finding.kind not in PERMISSION_FINDINGS
        if not paths.is_set_aside(finding.path)
    ]


def branches_to_set_aside(healed: HiveIndex, unopenable: Iterable[str]) -> dict[str, str]:
    """New names for the branches in which damage outlasts loading, and so defeats deleting."""
    parents = (paths.parent(path) for path in unopenable if not paths.is_set_aside(path))
    branches = {fold(path): path for path in (*structural_faults(healed), *parents)}
    return {
        path: _free_name(healed, path)
        for folded, path in sorted(branches.items())
        if branches.keys().isdisjoint(paths.ancestors(folded))
    }


def _free_name(healed: HiveIndex, path: str) -> str:
    names = (f"{paths.leaf(path)[:_LONGEST_STEM]}{paths.SET_ASIDE}{number}" for number in count(1))
    try:
        return next(it for it in names if not healed.hive.key(paths.join(paths.parent(path), it)))
    except Unreadable:  # Windows will refuse the name if it is taken
        return next(names)
