"""What planning has to tell people: conflicts, obstacles and warnings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from portal.changes import masking, paths
from portal.changes.model import Address, FileState, State
from portal.changes.states import FOLDER, SETTABLE
from portal.plans.codec import short_id
from portal.plans.model import Choice, Conflict, Obstacle, Resolution

_EXAMPLES = 3


class Blocked(Exception):
    """A pick cannot be planned. The message gives the cause and the next step."""

    def __init__(self, reason: str, gate: str = "conflicts") -> None:
        super().__init__(reason)
        self.gate = gate


class Side(NamedTuple):
    text: str  # masked
    essence: object  # what a resolution was given for


class Ledger:
    def __init__(self, resolutions: Mapping[str, Resolution], naming_key: bytes) -> None:
        self._resolutions, self._key = resolutions, naming_key
        self.conflicts: dict[str, Conflict] = {}
        self.obstacles: dict[Obstacle, None] = {}
        self._warnings: dict[tuple[str, int], dict[str, None]] = {}

    def conflict(
        self, address: Address, reason: str, sides: Sequence[Side], choices: tuple[Choice, ...]
    ) -> Resolution | None:
        """Record a conflict of base, ours and theirs, and return its resolution if it has one."""
        element = masking.show_element(address)
        essences = [side.essence for side in sides]
        conflict_id = short_id(self._key, paths.identity(address), address.element, essences)
        resolution = self._resolutions.get(conflict_id)
        if resolution and resolution.choice not in choices:
            resolution = None
        base, ours, theirs = (side.text for side in sides)
        self.conflicts[conflict_id] = Conflict(
            conflict_id,
            shown_path(address),
            masking.show_name(address),
            masking.printable(f"{element}: {reason}" if element else reason),
            base,
            ours,
            theirs,
            choices,
            resolution.choice if resolution else None,
        )
        return resolution

    def block(self, gate: str, path: str, reason: str) -> None:
        self.obstacles[Obstacle(gate, masking.printable(path), masking.printable(reason))] = None

    def warn(self, message: str, example: str, limit: int = _EXAMPLES) -> None:
        """Warnings with one message become one, which names the first few examples."""
        self._warnings.setdefault((message, limit), {})[example] = None

    def warnings(self) -> list[str]:
        return [
            masking.printable(f"{message}: {some(list(examples), limit)}.")
            for (message, limit), examples in self._warnings.items()
        ]


def some(names: Sequence[str], limit: int = _EXAMPLES) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def shown_path(address: Address) -> str:
    return masking.printable(paths.full(address))


def shown(address: Address) -> str:
    """The path, with the name of a value."""
    name = masking.show_name(address)
    return shown_path(address) if name is None else f"{shown_path(address)}:{name}"


def essence(state: State | None) -> State | None:
    """Without what changes when a file is only touched or backed up."""
    if not isinstance(state, FileState):
        return state
    return replace(state, modified=0, attributes=state.attributes & (SETTABLE | FOLDER))
