"""Writes one source's steps into the draft, and refuses the writes that are not safe."""

from collections.abc import Iterator
from dataclasses import replace

from portal.changes import masking, paths
from portal.changes.model import Address, FileState, KeyState, Kind, State
from portal.changes.reader import Reader
from portal.changes.states import ARCHIVE, ENCRYPTED, FOLDER, SETTABLE, has_contents, is_link, shape
from portal.plans.draft import Draft, Slot, barrier
from portal.plans.ledger import Blocked, Ledger, Side, essence, shown, shown_path, some
from portal.plans.library import Library
from portal.plans.model import Choice, Outcome, Source
from portal.plans.rewrite import Rewriter
from portal.plans.steps import Step

_BY_HAND = "Make this change by hand in the new version, and leave it out here."


class Editor:
    def __init__(self, source: Source, draft: Draft, rewriter: Rewriter, ledger: Ledger) -> None:
        self.draft, self.rewriter, self.ledger = draft, rewriter, ledger
        self.before, self.after = Reader(source.before), Reader(source.after)
        self.left: dict[Slot, Outcome] = {}  # what was to be removed, and why it stays

    @property
    def library(self) -> Library:
        return self.rewriter.library

    def slot(self, step: Step) -> Slot:
        """Raises Blocked if the way there leads through a link or a file."""
        slot = self.draft.slot(step.address)
        wall = barrier(slot)
        if wall is None or (step.theirs is None and not self._hides(wall, slot, step)):
            return slot
        what = "a link, and nothing is written through a link" if is_link(wall.state) else "a file"
        raise Blocked(f"In the target, {shown_path(wall.address)} is {what}. {_BY_HAND}")

    def put(self, step: Step, slot: Slot, state: State | None) -> Outcome:
        """Make the slot hold the state, with whatever that takes above and beneath it."""
        if slot.state and (state is None or shape(state) != shape(slot.state)):
            if slot.parent is None:
                raise Blocked("The root cannot be removed or replaced. Leave this change out.")
            if outcome := self._empty(step, slot):
                return outcome
        self._check(slot, state)
        if state and not slot.state:
            self._make_parents(step, slot)
        if isinstance(state, FileState) and shape(state) != shape(slot.state):
            state = as_created(state)
        self.draft.write(slot, state, step.rewritten)
        return Outcome.WRITTEN

    def _hides(self, wall: Slot, slot: Slot, step: Step) -> bool:
        """Whether what is to be removed may exist behind a link that only the target has."""
        if not is_link(wall.state):
            return False
        mirror = dict(zip(slot.ancestors(), _source_ancestors(step), strict=True))[wall]
        return not is_link(self.after.state(mirror))

    def _empty(self, step: Step, slot: Slot) -> Outcome | None:
        """Clear a key or folder, if a person says so. Otherwise, why it stays."""
        children = self.draft.contents(slot)
        if not children:
            return None
        if all(child in self.left for child in children):
            outcomes = {self.left[child] for child in children}
            return min(outcomes, key=[Outcome.BLOCKED, Outcome.CONFLICT, Outcome.KEPT_OURS].index)
        inside = sorted(self._beneath(slot), key=lambda child: paths.order(child.address))
        kind, address = slot.kind, step.address
        listing = some([shown(child.address) for child in inside], 10)
        held = [(paths.identity(child.address), essence(child.state)) for child in inside]
        sides = (
            Side(masking.show(kind, address, step.base), essence(step.base)),
            Side(masking.shorten(f"holds {listing}"), held),
            Side(masking.show(kind, address, step.theirs), essence(step.theirs)),
        )
        is_removal = step.theirs is None or kind is Kind.FILE
        reason = "The target has content of its own beneath it, which would be lost."
        if not is_removal:
            reason = "A key's class or link flag can change only while the key is empty."
        choices = (Choice.OURS, Choice.THEIRS) if is_removal else (Choice.OURS,)
        resolution = self.ledger.conflict(slot.address, reason, sides, choices)
        if resolution is None or resolution.choice is Choice.OURS:
            return Outcome.KEPT_OURS if resolution else Outcome.CONFLICT
        for child in inside:
            self._check(child, None)
        for child in inside:
            self.draft.write(child, None)
        return None

    def _beneath(self, slot: Slot) -> Iterator[Slot]:
        pending = [slot]
        while pending:
            children = self.draft.contents(pending.pop())
            yield from children
            pending += children

    def _make_parents(self, step: Step, slot: Slot) -> None:
        missing = []
        for parent, address in zip(slot.ancestors(), _source_ancestors(step), strict=True):
            if parent.state:
                break
            state = self.rewriter.state(address, self.after.state(address))
            if state is None or is_link(state) or parent.parent is None:
                raise Blocked(f"{shown_path(address)} is missing on both sides. {_BY_HAND}")
            self._check(parent, state)
            missing.append((parent, state, address))
        for parent, state, address in missing:
            rewritten = paths.leaf(parent.address.path) != paths.leaf(address.path)
            created = as_created(state) if isinstance(state, FileState) else state
            self.draft.write(parent, created, rewritten)
        if missing and self.before.state(missing[-1][2]):
            self.ledger.warn(
                "Picks may depend on earlier changes that the target lacks. Created to hold them",
                shown_path(missing[-1][0].address),
            )

    def _check(self, slot: Slot, state: State | None) -> None:
        ours = slot.state
        where = shown_path(slot.address)
        if isinstance(state, KeyState) and len(state.class_name) % 2:
            raise Blocked(f"The class of {where} is not text. {_BY_HAND}")
        for file in (ours, state):
            if isinstance(file, FileState) and is_link(file):
                raise Blocked(f"{where} is a junction or symbolic link. {_BY_HAND}")
            if isinstance(file, FileState) and file.attributes & ENCRYPTED:
                raise Blocked(f"{where} is encrypted with a key of one machine. {_BY_HAND}")
        if isinstance(ours, FileState) and ours.links > 1:
            raise Blocked(
                f"In the target, {where} is a hard link, so writing it would change other files "
                f"too. {_BY_HAND}"
            )
        if not isinstance(state, FileState):
            return
        kept = ours if isinstance(ours, FileState) and shape(ours) == shape(state) else None
        if state.streams != (kept.streams if kept else ""):
            raise Blocked(
                "Its alternate data streams differ, and those are not captured. Remove them in "
                "the source (Unblock-File removes a download mark), or leave this change out."
            )
        is_new = has_contents(state) and not (kept and kept.sha256 == state.sha256)
        if is_new and not self.library.has(state):
            raise Blocked(
                "Its contents were not kept. Raise the quota and capture the source again, "
                "or leave this change out."
            )


def _source_ancestors(step: Step) -> Iterator[Address]:
    """In step with the ancestors of the step's slot."""
    address = step.pick.change.address
    if address.name is not None:
        yield Address(address.area, address.path)
    for path in paths.ancestors(address.path):
        yield Address(address.area, path)


def as_created(file: FileState) -> FileState:
    """How NTFS stores a new file is up to the target."""
    return replace(file, attributes=file.attributes & (SETTABLE | ARCHIVE | FOLDER), links=1)
