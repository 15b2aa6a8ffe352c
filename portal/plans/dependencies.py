"""Warns where picks build on something that the source had and the target lacks."""

from collections.abc import Sequence

from portal.changes import inventory, paths
from portal.changes.model import VOLUME, Address, Op, ValueState
from portal.formats import registry
from portal.hives import Unreadable, fold
from portal.plans.draft import Draft
from portal.plans.editor import Editor
from portal.plans.ledger import shown
from portal.plans.model import Pick

MISSING_FILE = "Names a file that the target lacks and no pick brings"


def warn_of_programs(editor: Editor, picks: Sequence[Pick]) -> None:
    """Before the picks are replayed, so that an earlier change set can have brought the program."""
    groups = {pick.verdict.group for pick in picks if pick.change.op is not Op.REMOVED}
    in_target = inventory.programs(editor.draft.target)
    newer = inventory.programs(editor.after)
    older = inventory.programs(editor.before)
    for program in older:
        if program.name not in groups:
            continue
        found = _planned_versions(editor.draft, program.key)
        found = found or {it.version for it in in_target if it.name == program.name}
        expected = {it.version for it in (*older, *newer) if it.name == program.name}
        if not found & expected:
            has = f"has {', '.join(sorted(found))}" if found else "lacks it"
            editor.ledger.warn(
                "Picks may depend on earlier changes that the target lacks. They change",
                f"{program.name} {program.version} (the target {has})",
            )


def warn_of_files(editor: Editor, written: Sequence[Pick]) -> None:
    """A setting, service or PATH entry that names a file of the source's which will be missing."""
    for pick in written:
        address, after = pick.change.address, pick.change.after
        if not isinstance(after, ValueState) or after.type not in registry.STRING_TYPES:
            continue
        for file in paths.files_named_in(address.element or registry.decode(after.data)):
            if editor.after.has_entry(file) and not exists(
                editor.draft, Address(VOLUME, fold(editor.rewriter.text(file)))
            ):
                if editor.before.has_entry(file):
                    message = "Names a file from an earlier change, which the target lacks"
                else:
                    message = MISSING_FILE
                editor.ledger.warn(message, shown(pick.change.address_on_disk))


def exists(draft: Draft, address: Address) -> bool:
    try:
        return address.path.count("\\") < 100 and draft.slot(address).state is not None
    except Unreadable:
        return False


def _planned_versions(draft: Draft, key: str) -> set[str]:
    versions = set()
    for view in paths.VIEWS:
        address = Address("SOFTWARE", rf"{view}{inventory.UNINSTALL}\{key}", "DisplayVersion")
        if exists(draft, address) and isinstance(state := draft.slot(address).state, ValueState):
            versions.add(registry.string(state.data))
    return versions
