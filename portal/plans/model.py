"""What goes into planning, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from portal.changes.image import Image
from portal.changes.model import Address, Change, Kind, State, Verdict


@dataclass(frozen=True, slots=True)
class Pick:
    id: int  # the caller's name for this change
    change: Change
    verdict: Verdict


@dataclass(frozen=True)
class Cleared:
    """File contents that were searched when they were stored, and hold none of these texts."""

    texts: Sequence[str] = ()
    sha256s: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    """A change set, with what is known of where it came from."""

    picks: Sequence[Pick]
    values: Mapping[str, str]  # of the environment that it was made in
    before: Image
    after: Image
    manual: Sequence[Pick] = ()  # changes of class manual in the same range, never written
    cleared: Cleared = field(default_factory=Cleared)


class Choice(StrEnum):
    OURS = "ours"  # keep what the target has
    THEIRS = "theirs"  # take what the change set has
    TYPED = "typed"


@dataclass(frozen=True, slots=True)
class Resolution:
    choice: Choice
    text: str = ""


@dataclass(frozen=True, slots=True)
class Operation:
    """One primitive write, with the state that it expects to find. None stands for absent.

    The address is the target's own: its real control set, its spelling, and no element. Keys and
    folders are created parents first, and deleted once earlier operations have emptied them.
    """

    kind: Kind
    address: Address
    before: State | None
    after: State | None


@dataclass(frozen=True, slots=True)
class Conflict:
    id: str  # the same in every plan that meets the same three sides
    path: str
    name: str | None
    reason: str
    base: str  # the three sides, as masked text
    ours: str
    theirs: str
    choices: tuple[Choice, ...]
    resolution: Choice | None = None


@dataclass(frozen=True, slots=True)
class Leftover:
    id: str  # the same in every plan that would write the same bytes there
    path: str
    name: str | None
    value_name: str  # which environment value was found
    where: str  # such as "UTF-16 at byte 4096"


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Something that stops the plan, and that no resolution or waiver lifts."""

    gate: str  # conflicts, leftovers, reboot or corruption
    path: str
    reason: str  # the cause and the next step


class Proof(StrEnum):
    PACKAGE = "package"
    PROGRAM = "program"
    FILE = "file"
    SERVICE = "service"
    NO_SERVICE = "no_service"


@dataclass(frozen=True, slots=True, order=True)
class Evidence:
    proof: Proof
    name: str
    detail: str  # a program's version or a driver's hash


@dataclass(frozen=True, slots=True)
class ManualStep:
    id: str
    title: str
    instruction: str
    changes: int
    evidence: tuple[Evidence, ...] = ()  # a capture that shows all of it ticks the step


class Outcome(StrEnum):
    WRITTEN = "written"
    ALREADY_THERE = "already_there"
    KEPT_OURS = "kept_ours"
    CONFLICT = "conflict"
    HELD_BACK = "held_back"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Plan:
    operations: Sequence[Operation]
    conflicts: Sequence[Conflict]
    leftovers: Sequence[Leftover]
    obstacles: Sequence[Obstacle]
    manual_steps: Sequence[ManualStep]
    warnings: Sequence[str]
    outcomes: Mapping[int, Outcome]  # every pick, exactly once
    rewritten: frozenset[int]  # indexes of the operations in which a value was replaced
    digest: str
    new_contents: Mapping[str, bytes] = field(default_factory=dict)  # made here, by SHA-256
