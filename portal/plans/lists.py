"""The three-way merge of the picked elements of one list."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from portal.changes import elements, masking
from portal.changes.elements import Element, Form
from portal.changes.model import FileState, State, ValueState
from portal.changes.states import has_contents
from portal.formats import registry
from portal.plans.draft import Slot
from portal.plans.editor import Editor
from portal.plans.ledger import Blocked, Side
from portal.plans.model import Choice, Outcome
from portal.plans.steps import Step

_DIFFERENT = "The target has another setting here than the source had before or after."


def merge_list(editor: Editor, steps: Sequence[Step], slot: Slot) -> list[Outcome]:
    """The steps share one list and one pair of its states. The outcomes are in their order."""
    first = steps[0]
    form = elements.form_of(first.pick.change.address)
    assert form
    _, base = _read(editor, form, first.base, "source")
    their_data, theirs = _read(editor, form, first.theirs, "source")
    our_data, ours = _read(editor, form, slot.state, "target")
    old, new = ({element.key: element for element in side} for side in (base, theirs))
    present = defaultdict(list)
    for element in ours:
        present[element.key].append(element)

    outcomes, edits = [], {}
    for step in steps:
        key = elements.key_of(step.address.element or "")
        if key not in old and key not in new:
            raise Blocked("Rewriting changes how this list divides. Set it by hand in the target.")
        outcome = _decide(editor, step, slot, old.get(key), present[key], new.get(key))
        outcomes.append(outcome)
        if outcome is Outcome.WRITTEN:
            edits[key] = new.get(key)
    if edits:
        merged = _apply(ours, edits, list(new))
        is_theirs = [element.raw for element in merged] == [element.raw for element in theirs]
        data = their_data if is_theirs else form.build(merged, our_data or their_data)
        is_gone = not merged and first.theirs is None
        editor.put(first, slot, None if is_gone else _holding(editor, first, slot.state, data))
    return outcomes


def _read(
    editor: Editor, form: Form, state: State | None, side: str
) -> tuple[bytes, list[Element]]:
    data: bytes | None = None if state else b""
    if isinstance(state, ValueState) and state.type in form.types:
        data = state.data
    elif isinstance(state, FileState) and has_contents(state):
        data = editor.library.read(state)
    try:
        if data is None:
            raise ValueError("it is of another type, or its contents were not kept")
        return data, form.parse(data)
    except ValueError as problem:
        raise Blocked(
            f"The {side}'s copy cannot be merged by entry: {problem}. "
            "Repair it, or leave these changes out."
        ) from None


def _decide(
    editor: Editor,
    step: Step,
    slot: Slot,
    base: Element | None,
    ours: list[Element],
    theirs: Element | None,
) -> Outcome:
    old, new = ({side.meaning} if side else set() for side in (base, theirs))
    found = {element.meaning for element in ours}
    if found == new:
        return Outcome.ALREADY_THERE
    if old == new:
        return Outcome.KEPT_OURS
    if found == old:
        return Outcome.WRITTEN
    sides = [
        Side(
            "\n".join(masking.show_entry(step.address, e) for e in side),
            [e and e.meaning for e in side],
        )
        for side in ([base], ours, [theirs])
    ]
    address = replace(slot.address, element=step.address.element)
    resolution = editor.ledger.conflict(address, _DIFFERENT, sides, (Choice.OURS, Choice.THEIRS))
    if resolution is None:
        return Outcome.CONFLICT
    return Outcome.WRITTEN if resolution.choice is Choice.THEIRS else Outcome.KEPT_OURS


def _apply(
    ours: list[Element], edits: dict[str, Element | None], order: list[str]
) -> list[Element]:
    """A new element goes last or first if it did in the source, else after its neighbour there."""
    kept = {element.key for element in ours if edits.get(element.key, element)}
    following: dict[str | None, list[Element]] = defaultdict(list)
    neighbour = None
    for key in order:
        if key in kept:
            neighbour = key
        elif added := edits.get(key):
            following[neighbour].append(added)
    last = following.pop(neighbour, [])
    merged = following.pop(None, [])
    for element in ours:
        if element.key not in edits:
            merged.append(element)
        elif replacement := edits[element.key]:
            merged.append(replacement)
            edits[element.key] = None  # a repeat of it goes
        merged += following.pop(element.key, [])
    return merged + last


def _holding(editor: Editor, step: Step, ours: State | None, data: bytes) -> State:
    model = ours or step.theirs
    if isinstance(model, FileState):
        return editor.library.with_contents(model, data)
    assert isinstance(model, ValueState)
    # An entry such as %ProgramFiles%\Tool works only in a value that Windows expands.
    expands = isinstance(step.theirs, ValueState) and step.theirs.type == registry.EXPAND_SZ
    return ValueState(registry.EXPAND_SZ if expands and b"%\0" in data else model.type, data)
