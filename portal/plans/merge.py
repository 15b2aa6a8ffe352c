"""The three-way merge of a whole key, value, file or set of permissions."""

from dataclasses import replace
from itertools import zip_longest

from portal.changes import masking
from portal.changes.model import (
    FileState,
    KeyState,
    Kind,
    Op,
    PermissionState,
    State,
    ValueState,
)
from portal.changes.states import SETTABLE, same_contents, shape
from portal.formats import registry, security, text
from portal.plans.draft import Slot
from portal.plans.editor import Editor
from portal.plans.ledger import Blocked, Side, essence, shown_path
from portal.plans.lines import merge_lines
from portal.plans.model import Choice, Outcome
from portal.plans.rewrite import Rewriter, is_editable
from portal.plans.steps import Step


class Merge:
    def __init__(self, editor: Editor, respeller: Rewriter) -> None:
        """`respeller` gives the target's values one spelling, as rewriting does."""
        self.editor, self.respeller = editor, respeller
        self.library, self.ledger = editor.library, editor.ledger

    def whole(self, step: Step, slot: Slot) -> Outcome:
        ours = slot.state
        if step.pick.change.kind is Kind.PERMISSION:
            ours = (
                PermissionState(ours.security) if isinstance(ours, KeyState | FileState) else None
            )
        if self._same(step, ours, step.theirs):
            return self._settle(step, slot, ours)
        if self._same(step, step.base, step.theirs):
            # Only attributes changed, or the two sides became one when rewritten.
            is_there = isinstance(ours, FileState) and shape(ours) == shape(step.theirs)
            return self._settle(step, slot, ours) if is_there else Outcome.KEPT_OURS
        if self._same(step, ours, step.base):
            return self._write(step, slot, step.theirs)
        texts = [self._text(step, state) for state in (step.base, ours, step.theirs)]
        if isinstance(ours, FileState) and (data := _merged_text(*texts)) is not None:
            merged = self.library.with_contents(ours, data)
            if merged is ours:
                return self._settle(step, slot, ours)
            self.ledger.warn("Changed on both sides and merged by line", shown_path(slot.address))
            return self._write(step, slot, merged)
        return self._conflict(step, slot, ours, texts)

    def _same(self, step: Step, first: State | None, second: State | None) -> bool:
        if first is None or second is None:
            return first is second
        if isinstance(first, KeyState) and isinstance(second, KeyState):
            if step.pick.change.op is Op.CHANGED:
                return shape(first) == shape(second)
            return first.is_link == second.is_link
        if isinstance(first, PermissionState) and isinstance(second, PermissionState):
            return security.same(first.security, second.security)
        is_rewritten = step.rewritten or step.base != step.pick.change.before
        if isinstance(first, FileState) and isinstance(second, FileState):
            if is_rewritten and first.size == second.size and is_editable(step.address, first):
                first, second = self.respeller.file(first), self.respeller.file(second)
            return same_contents(first, second)
        if is_rewritten:
            first, second = (self.respeller.state(step.address, side) for side in (first, second))
        return first == second

    def _settle(self, step: Step, slot: Slot, ours: State | None) -> Outcome:
        """The contents stay as they are. A file's attributes may still have to change."""
        if isinstance(ours, FileState) and (settled := _onto(step, ours, ours)) != ours:
            return self.editor.put(step, slot, settled)
        theirs = step.theirs
        if step.base is None and isinstance(ours, KeyState | FileState):
            assert isinstance(theirs, KeyState | FileState)
            if not security.same(ours.security, theirs.security):
                self.ledger.warn(
                    "Already in the target with other permissions, which stay",
                    shown_path(slot.address),
                )
        return Outcome.ALREADY_THERE

    def _write(self, step: Step, slot: Slot, state: State | None) -> Outcome:
        ours = slot.state
        if isinstance(state, PermissionState):
            assert isinstance(ours, KeyState | FileState)
            state = replace(ours, security=state.security)
        elif isinstance(state, FileState) and isinstance(ours, FileState):
            state = _onto(step, ours, state) if shape(state) == shape(ours) else state
        return self.editor.put(step, slot, state)

    def _text(self, step: Step, state: State | None) -> text.Text | None:
        if not isinstance(state, FileState) or not is_editable(step.address, state):
            return None
        data = self.library.read(state)
        decoded = None if data is None else text.decode(data)
        return decoded if decoded and not decoded.is_signed else None

    def _conflict(
        self, step: Step, slot: Slot, ours: State | None, texts: list[text.Text | None]
    ) -> Outcome:
        kind, states = step.pick.change.kind, (step.base, ours, step.theirs)
        model = texts[2] or texts[1]
        choices: tuple[Choice, ...] = Choice.OURS, Choice.THEIRS
        if kind is Kind.PERMISSION and ours is None:
            choices = (Choice.OURS,)
        elif kind is Kind.VALUE or model:
            choices += (Choice.TYPED,)
        sides = [
            Side(excerpt or masking.show(kind, step.address, state), essence(state))
            for state, excerpt in zip(states, _excerpts(step, texts), strict=True)
        ]
        resolution = self.ledger.conflict(slot.address, _reason(*states), sides, choices)
        if resolution is None or resolution.choice is Choice.OURS:
            return Outcome.KEPT_OURS if resolution else Outcome.CONFLICT
        if resolution.choice is Choice.THEIRS:
            return self._write(step, slot, step.theirs)
        like = step.theirs if kind is Kind.VALUE or texts[2] else None
        return self._write(step, slot, self._typed(like or ours, model, resolution.text))

    def _typed(self, like: State | None, model: text.Text | None, typed: str) -> State:
        if masking.MASK in typed:
            raise Blocked("The typed text holds a masked secret. Type the real text in its place.")
        try:
            if isinstance(like, ValueState):
                return ValueState(like.type, registry.from_text(like.type, typed))
            assert isinstance(like, FileState)
            assert model
            typed = typed.replace("\r\n", "\n").replace("\n", model.newline)
            return self.library.with_contents(like, model.encode(typed))
        except UnicodeEncodeError:
            raise Blocked("The typed text does not fit the file's encoding. Use ASCII.") from None
        except ValueError as problem:
            raise Blocked(f"The typed text does not fit the value's type. {problem}") from None


def _onto(step: Step, ours: FileState, contents: FileState) -> FileState:
    """New contents in the target's own file. Of the rest, only what the source changed changes."""
    merged = replace(ours, size=contents.size, modified=contents.modified, sha256=contents.sha256)
    base, theirs = step.base, step.theirs
    if not isinstance(theirs, FileState):
        return merged
    if not isinstance(base, FileState):
        base = replace(theirs, streams="")
    changed = (base.attributes ^ theirs.attributes) & SETTABLE
    return replace(
        merged,
        attributes=ours.attributes & ~changed | theirs.attributes & changed,
        streams=ours.streams if base.streams == theirs.streams else theirs.streams,
    )


def _merged_text(
    base: text.Text | None, ours: text.Text | None, theirs: text.Text | None
) -> bytes | None:
    if not (base and ours and theirs) or len({side[1:] for side in (base, ours, theirs)}) > 1:
        return None
    lines = merge_lines(base.lines, ours.lines, theirs.lines)
    return None if lines is None else ours.encode("".join(lines))


def _excerpts(step: Step, texts: list[text.Text | None]) -> list[str]:
    """Each side's text, from just before the first line in which the sides differ."""
    sides = [
        ((side and masking.file_text(step.address, side.encode(side.text))) or "").splitlines()
        for side in texts
    ]
    rows = enumerate(zip_longest(*filter(None, sides)))
    start = max(0, next((number for number, row in rows if len(set(row)) > 1), 0) - 2)
    return [
        masking.shorten("…\n" * bool(start and side) + "\n".join(side[start:])) for side in sides
    ]


def _reason(base: State | None, ours: State | None, theirs: State | None) -> str:
    if ours is None:
        return "The source changed it, and the target does not have it."
    if base is None:
        return "The source added it, and the target has a different one."
    return f"The source {'changed' if theirs else 'removed'} it, and the target's is different."
