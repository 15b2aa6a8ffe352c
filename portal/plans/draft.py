"""The target as it would be after the writes decided so far."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from portal.changes import paths
from portal.changes.model import (
    VOLUME,
    Address,
    FileState,
    KeyState,
    Kind,
    PermissionState,
    State,
)
from portal.changes.reader import Reader
from portal.changes.states import is_link, same_file, shape
from portal.formats import security
from portal.hives import fold
from portal.plans.model import Operation

LINK_VALUE = "SymbolicLinkValue"


@dataclass(eq=False, slots=True)
class Slot:
    """One key, value or file of the target, whether or not it exists."""

    address: Address  # as the target spells it
    parent: Slot | None
    original: State | None
    state: State | None
    rewritten: bool = False
    children: dict[tuple[bool, str], Slot] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        if self.address.area == VOLUME:
            return Kind.FILE
        return Kind.KEY if self.address.name is None else Kind.VALUE

    def ancestors(self) -> Iterator[Slot]:
        """Nearest first."""
        slot = self.parent
        while slot:
            yield slot
            slot = slot.parent


class Draft:
    """Looking at damage in the target raises Unreadable."""

    def __init__(self, target: Reader) -> None:
        self.target = target
        self._containers: dict[tuple[str, str], Slot] = {}
        self._written: dict[Slot, None] = {}

    def slot(self, address: Address) -> Slot:
        """For an address in any case, and with CurrentControlSet for the active control set."""
        slot = self._container(address.area, address.path)
        return slot if address.name is None else self._child(slot, address.name, True)

    def contents(self, slot: Slot) -> list[Slot]:
        """What a key or folder holds now."""
        area, path = slot.address.area, slot.address.path
        if isinstance(slot.original, FileState):
            for entry in self.target.entries_in(path):
                self._child(slot, paths.leaf(entry.path), False)
        elif isinstance(slot.original, KeyState) and (key := self.target.key(area, path)):
            for value in key.values():
                self._child(slot, value.name, True)
            for subkey in key.subkeys():
                self._child(slot, subkey.name, False)
        return [child for child in slot.children.values() if child.state]

    def write(self, slot: Slot, state: State | None, rewritten: bool = False) -> None:
        slot.state, slot.rewritten = state, slot.rewritten or rewritten
        self._written[slot] = None

    def written(self, only: Callable[[Slot], object] | None = None) -> list[Slot]:
        """Parents first."""
        return sorted(filter(only, self._written), key=lambda slot: paths.order(slot.address))

    def operations(self) -> list[tuple[Operation, Slot]]:
        """The net effect: deletions from the leaves up, then the rest from the root down."""
        deletions, rest = [], []
        remade: set[Slot] = set()
        for slot in self.written():
            before, after = slot.original, slot.state
            if before and (not after or shape(before) != shape(after) or slot.parent in remade):
                deletions.append((Operation(slot.kind, slot.address, before, None), slot))
                remade.add(slot)
                before = None
            if after:
                rest += [(operation, slot) for operation in _writes(slot, before, after)]
        return deletions[::-1] + rest

    def _container(self, area: str, path: str) -> Slot:
        place = area, fold(path)
        if place not in self._containers:
            if path == paths.ROOT:
                state = self.target.state(Address(area, path))
                self._containers[place] = Slot(Address(area, path), None, state, state)
            else:
                path = self.target.on_disk(area, path)
                parent = self._container(area, paths.parent(path))
                self._containers[place] = self._child(parent, paths.leaf(path), False)
        return self._containers[place]

    def _child(self, parent: Slot, name: str, is_value: bool) -> Slot:
        place = is_value, fold(name)
        if place not in parent.children:
            area, path = parent.address.area, parent.address.path
            address = (
                Address(area, path, name) if is_value else Address(area, paths.join(path, name))
            )
            state = self.target.state(address) if parent.original else None
            address = self.target.spelled(address) if state else address
            parent.children[place] = Slot(address, parent, state, state)
        return parent.children[place]


def barrier(slot: Slot) -> Slot | None:
    """The link or file that stands where the slot needs a key or folder."""
    for ancestor in slot.ancestors():
        state = ancestor.state
        if is_link(state):
            if ancestor is not slot.parent or fold(slot.address.name or "") != fold(LINK_VALUE):
                return ancestor
        elif isinstance(state, FileState) and not state.is_folder:
            return ancestor
    return None


def _writes(slot: Slot, before: State | None, after: State) -> Iterator[Operation]:
    if not (isinstance(before, KeyState | FileState) and isinstance(after, KeyState | FileState)):
        if before != after:
            yield Operation(slot.kind, slot.address, before, after)
        return
    if isinstance(before, FileState) and isinstance(after, FileState):
        written = replace(after, security=before.security, streams=before.streams)
        if not same_file(before, written):
            yield Operation(Kind.FILE, slot.address, before, written)
    if not security.same(before.security, after.security):
        sides = PermissionState(before.security), PermissionState(after.security)
        yield Operation(Kind.PERMISSION, slot.address, *sides)
