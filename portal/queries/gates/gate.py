from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from portal.errors import Refused

OVERRIDABLE = frozenset({"sealed", "booted", "manual_steps", "hand_over", "window"})


class GateState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    OVERRIDDEN = "overridden"


Answer = tuple[GateState, str]


@dataclass(frozen=True)
class Gate:
    name: str
    state: GateState
    reason: str
    before: str  # the step that it guards: approve, apply or release

    @property
    def holds(self) -> bool:
        return self.state in (GateState.PASSED, GateState.OVERRIDDEN)

    @property
    def can_override(self) -> bool:
        return self.name in OVERRIDABLE


class GatesUnmet(Refused):
    def __init__(self, gates: Sequence[Gate]) -> None:
        super().__init__(
            " ".join(f"{gate.name}: {gate.reason}" for gate in gates if not gate.holds)
        )
        self.gates = gates


def passed(reason: str) -> Answer:
    return GateState.PASSED, reason


def failed(reason: str) -> Answer:
    return GateState.FAILED, reason


def unknown(reason: str) -> Answer:
    return GateState.UNKNOWN, reason


def evaluate[Subject](
    checks: Iterable[Callable[[Subject], Answer]],
    subject: Subject,
    before: str,
    overrides: Mapping[str, str],
) -> list[Gate]:
    """A gate takes the name of its check."""
    gates = []
    for check in checks:
        name, (state, reason) = check.__name__, check(subject)
        if state != GateState.PASSED and name in OVERRIDABLE and name in overrides:
            state, reason = GateState.OVERRIDDEN, f"{reason} Overridden: {overrides[name]}"
        gates.append(Gate(name, state, reason, before))
    return gates


def require(gates: Sequence[Gate]) -> None:
    if not all(gate.holds for gate in gates):
        raise GatesUnmet(gates)


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more
