"""Merges change sets against one target snapshot. Nothing here reads a clock, a disk or a row."""

from collections.abc import Callable, Mapping, Sequence

from portal.changes.compare import hashes
from portal.changes.image import Image
from portal.changes.model import FileState
from portal.changes.reader import Reader
from portal.plans import checks, dependencies, strangers
from portal.plans.codec import digest
from portal.plans.draft import Draft
from portal.plans.editor import Editor
from portal.plans.hosts import warn_of_unknown_hosts
from portal.plans.ledger import Ledger, essence
from portal.plans.leftovers import leftovers_in, search_for
from portal.plans.library import Library
from portal.plans.manual import account_steps, manual_steps, task_steps
from portal.plans.merge import Merge
from portal.plans.model import Outcome, Plan, Resolution, Source
from portal.plans.replay import Replay
from portal.plans.rewrite import Rewriter, is_editable
from portal.plans.values import ValueMap


def make_plan(
    sources: Sequence[Source],
    target: Image,
    target_values: Mapping[str, str],
    resolutions: Mapping[str, Resolution],
    last: tuple[Source, Callable[[Editor], None]] | None = None,
    prepare: Callable[[Draft, Library, Ledger], None] | None = None,
) -> Plan:
    """Sources apply in order, each to the result of those before it.

    `last` is a source that has no picks to merge, with the function that writes from it.
    `prepare` writes before any source does.
    """
    maps = [ValueMap(source.values, target_values) for source in sources]
    last_maps = [ValueMap(last[0].values, target_values)] if last else []
    library = Library(target.contents, search_for(maps + last_maps))
    library.fetch(sha for source in sources for pick in source.picks for sha in hashes(pick.change))
    for source in sources:
        library.trust(source.cleared)
    key = library.naming_key
    draft, ledger = Draft(Reader(target)), Ledger(resolutions, key)
    if prepare:
        prepare(draft, library, ledger)
    outcomes: dict[int, Outcome] = {}
    for source, values in zip(sources, maps, strict=True):
        outcomes |= _replay(source, values, draft, library, ledger)
    if last:
        source, write = last
        write(_editor(source, last_maps[0], draft, library, ledger))

    writes = draft.operations()
    operations = [operation for operation, _ in writes]
    checks.check_target(draft.target, operations, ledger)
    checks.check_writes(draft, operations, library, ledger)
    source_values = {text for source in sources for text in source.values.values()}
    warn_of_unknown_hosts(
        operations, draft.target, target_values.values(), source_values, library, ledger
    )
    leftovers = leftovers_in(operations, library)
    leftovers += strangers.unknown_accounts(operations, draft.target, target_values.values())
    made = {
        slot: operation.after.sha256
        for operation, slot in writes
        if isinstance(operation.after, FileState) and operation.after.sha256 in library.made
    }
    steps = manual_steps(sources, key) + task_steps(made, key) + account_steps(operations, key)
    conflicts = sorted(ledger.conflicts.values(), key=lambda c: (c.path, c.name or "", c.id))
    return Plan(
        operations=operations,
        conflicts=conflicts,
        leftovers=leftovers,
        obstacles=list(ledger.obstacles),
        manual_steps=steps,
        warnings=ledger.warnings(),
        outcomes=outcomes,
        rewritten=frozenset(
            index
            for index, (operation, slot) in enumerate(writes)
            if slot.rewritten and operation.after
        ),
        digest=digest(
            key,
            [(op.kind, op.address, essence(op.before), essence(op.after)) for op in operations],
            [(conflict.id, conflict.resolution) for conflict in conflicts],
            [leftover.id for leftover in leftovers],
            [step.id for step in steps],
        ),
        new_contents={sha256: library.made[sha256] for sha256 in made.values()},
    )


def _replay(
    source: Source, values: ValueMap, draft: Draft, library: Library, ledger: Ledger
) -> dict[int, Outcome]:
    editor = _editor(source, values, draft, library, ledger)
    respeller = Rewriter({target: target for target in values.targets}, library)
    library.search_ahead(
        file
        for pick in source.picks
        for file in (pick.change.before, pick.change.after)
        if isinstance(file, FileState) and is_editable(pick.change.address, file)
    )
    dependencies.warn_of_programs(editor, source.picks)
    outcomes = Replay(editor, Merge(editor, respeller)).run(source.picks)
    written = [pick for pick in source.picks if outcomes[pick.id] is Outcome.WRITTEN]
    checks.check_source(editor.before, editor.after, written, ledger)
    dependencies.warn_of_files(editor, written)
    return outcomes


def _editor(
    source: Source, values: ValueMap, draft: Draft, library: Library, ledger: Ledger
) -> Editor:
    for name, problem in values.problems:
        ledger.block("leftovers", f"Environment value {name}", problem)
    return Editor(source, draft, Rewriter.of(values, library), ledger)
