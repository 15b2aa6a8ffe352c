"""Counts that move only when something else is written: SharedDLLs, and gpt.ini's version."""

import re
from collections import defaultdict

from portal.changes import paths
from portal.changes.model import VOLUME, Address, FileState, State, ValueState
from portal.changes.reader import Reader
from portal.formats import registry, text
from portal.hives import fold
from portal.plans.draft import Draft, Slot
from portal.plans.editor import Editor
from portal.plans.ledger import shown_path
from portal.plans.library import Library
from portal.plans.model import Outcome
from portal.plans.steps import Step

_SHARED_DLLS = [rf"{view}{paths.CURRENT_VERSION}\SharedDLLs" for view in paths.VIEWS]
_FOLDED_SHARED_DLLS = frozenset(map(fold, _SHARED_DLLS))
_POLICY_FILE = re.compile(
    rf"({re.escape(fold(paths.GROUP_POLICY))}(?:USERS\\[^\\]+)?)\\(GPT\.INI$|MACHINE\\|USER\\)"
)
_COUNTED = re.compile(r"^(Version|gPC(?:Machine|User)ExtensionNames)=([^\r\n]*)", re.I | re.M)


def is_shared_count(step: Step) -> bool:
    address = step.address
    if address.name is None or fold(address.path) not in _FOLDED_SHARED_DLLS:
        return False
    return address.area == "SOFTWARE" and None not in (_count(step.base), _count(step.theirs))


def is_counted(draft: Draft, path: str) -> bool:
    """Whether the target still counts a user of this file."""
    return draft.target.has_key("SOFTWARE", paths.ROOT) and any(
        _count(draft.slot(Address("SOFTWARE", key, f"C:{path}")).state) for key in _SHARED_DLLS
    )


def move_count(editor: Editor, step: Step, slot: Slot) -> Outcome | None:
    """Add what the source added. None if the target's value is no count."""
    ours, base, theirs = _count(slot.state), _count(step.base), _count(step.theirs)
    if ours is None or base is None or theirs is None:
        return None
    count = min(ours + theirs - base, 0xFFFFFFFF)
    state = ValueState(registry.DWORD, count.to_bytes(4, "little")) if count > 0 else None
    return Outcome.ALREADY_THERE if state == slot.state else editor.put(step, slot, state)


def _count(state: State | None) -> int | None:
    if isinstance(state, ValueState):
        return registry.number(state.type, state.data)
    return None if state else 0


def is_policy_version(library: Library, step: Step, slot: Slot) -> bool:
    """Whether the step changes nothing in the target's gpt.ini but its counted settings."""
    found = step.address.area == VOLUME and _POLICY_FILE.match(fold(step.address.path))
    if not found or found[2] != "GPT.INI":
        return False
    base, ours, theirs = (_read(library, state) for state in (step.base, slot.state, step.theirs))
    known = [_other_lines(side) for side in (base, ours) if side]
    return theirs is not None and _other_lines(theirs) in known


def raise_policy_versions(editor: Editor) -> set[Slot]:
    """Windows applies a local policy again only at a new version. Returns each gpt.ini raised."""
    halves = defaultdict(set)
    for slot in editor.draft.written(lambda slot: slot.address.area == VOLUME):
        found = _POLICY_FILE.match(fold(slot.address.path))
        if found and found[2] != "GPT.INI" and slot.state != slot.original:
            halves[slot.address.path[: found.end(1)]].add(found[2])
    files = {editor.draft.slot(Address(VOLUME, rf"{top}\gpt.ini")): top for top in halves}
    return {
        slot
        for slot, top in files.items()
        if slot.parent and slot.parent.state and _raise_version(editor, slot, halves[top])
    }


def _raise_version(editor: Editor, slot: Slot, halves: set[str]) -> bool:
    library = editor.library
    theirs = _source_state(editor.after, slot.address.path)
    model = slot.state or theirs
    ours = _read(library, model)
    if not (ours and isinstance(model, FileState)):
        message = "A local policy changes, but has no readable gpt.ini to raise"
        editor.ledger.warn(message, shown_path(slot.address))
        return False
    settings = _counted(ours)
    for key, (name, value) in _counted(_read(library, theirs)).items():
        if key != "VERSION":
            own_name, own = settings.get(key, (name, ""))
            settings[key] = own_name, _extensions(own + value)
    # The user half counts in the upper 16 bits, the machine half in the lower.
    first, now = _version(_read(library, slot.original)), _version(ours)
    machine = max(now % 65536, first % 65536 + ("MACHINE\\" in halves)) % 65536
    user = max(now >> 16, (first >> 16) + ("USER\\" in halves)) % 65536
    settings["VERSION"] = "Version", str(user << 16 | machine)
    written = _COUNTED.sub(lambda line: "=".join(settings[fold(line[1])]), ours.text)
    for key in sorted(settings.keys() - _counted(ours).keys()):
        written = ours.newline.join([written.rstrip("\r\n"), "=".join(settings[key]), ""])
    editor.draft.write(slot, library.with_contents(model, ours.encode(written)))
    return True


def _source_state(image: Reader, path: str) -> State | None:
    entry = image.entry(path)
    return image.state(Address(VOLUME, path)) if entry and not entry.error else None


def _read(library: Library, state: State | None) -> text.Text | None:
    data = library.read(state) if isinstance(state, FileState) else None
    return text.decode(data) if data else None


def _counted(file: text.Text | None) -> dict[str, tuple[str, str]]:
    return {
        fold(name): (name, value) for name, value in _COUNTED.findall(file.text if file else "")
    }


def _other_lines(file: text.Text) -> list[str]:
    return _COUNTED.sub("", file.text).split()


def _version(file: text.Text | None) -> int:
    digits = re.fullmatch(r"\s*(\d{1,10})\s*", _counted(file).get("VERSION", ("", ""))[1])
    return int(digits[1]) if digits else 0


def _extensions(listed: str) -> str:
    """Each client extension once, with all of its tools, in the order that Windows requires."""
    tools = defaultdict(set)
    for entry in re.findall(r"\[([^\]]*)\]", listed.upper()):
        extension, *rest = re.findall(r"\{[^}]*\}", entry) or [""]
        tools[extension].update(rest)
    return "".join(f"[{name}{''.join(sorted(tools[name]))}]" for name in sorted(tools) if name)
