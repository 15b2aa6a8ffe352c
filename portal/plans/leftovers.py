"""Finds the source's environment values in what would be written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from portal.changes import masking, paths
from portal.changes.compare import hashes
from portal.changes.image import Contents
from portal.changes.model import Address, Change, FileState, KeyState, Kind, State, ValueState
from portal.changes.states import has_contents, same_contents
from portal.formats import registry
from portal.plans.codec import short_id
from portal.plans.ledger import shown_path
from portal.plans.library import Library
from portal.plans.model import Leftover, Operation
from portal.plans.search import Found, Search
from portal.plans.values import ValueMap


def search_for(maps: Sequence[ValueMap]) -> Search:
    names = {text: name for values in maps for text, name in values.names.items()}
    return Search(names, {target for values in maps for target in values.targets})


def leftovers_in_changes(
    changes: Iterable[Change],
    contents: Contents,
    source_values: Mapping[str, str],
    target_values: Mapping[str, str],
) -> list[Leftover]:
    """For a version made by hand. A file whose contents were not kept is searched by name only."""
    changes = list(changes)
    library = Library(contents, search_for([ValueMap(source_values, target_values)]))
    library.fetch(sha256 for change in changes for sha256 in hashes(change))
    writes = (
        Operation(change.kind, change.address_on_disk, change.before, change.after)
        for change in changes
    )
    return leftovers_in(writes, library)


def leftovers_in(operations: Iterable[Operation], library: Library) -> list[Leftover]:
    if not library.search:
        return []
    found = {
        leftover.id: leftover
        for operation in operations
        for leftover in _leftovers(operation, library)
    }
    return list(found.values())


def _leftovers(operation: Operation, library: Library) -> Iterator[Leftover]:
    address, after = operation.address, operation.after
    if after is None or operation.kind is Kind.PERMISSION:
        return
    if operation.before is None:
        name = paths.leaf(address.path) if address.name is None else address.name
        for hit in library.search.in_bytes(registry.encode(name)).leftovers:
            yield _leftover(address, None, hit.value_name, "in its name")
    for hit in _in_data(operation, library).leftovers:
        yield _leftover(address, after, hit.value_name, f"{hit.encoding} at byte {hit.offset}")


def _in_data(operation: Operation, library: Library) -> Found:
    before, after = operation.before, operation.after
    if isinstance(after, ValueState):
        return library.search.in_bytes(after.data)
    if isinstance(after, KeyState):
        return library.search.in_bytes(after.class_name)
    assert isinstance(after, FileState)
    if isinstance(before, FileState) and same_contents(before, after):
        return Found([], False)
    return (
        library.found_in(after) if has_contents(after) else library.search.in_bytes(after.reparse)
    )


def _leftover(address: Address, state: State | None, value_name: str, where: str) -> Leftover:
    written = state.sha256 if isinstance(state, FileState) else state
    return Leftover(
        short_id(paths.identity(address), written, value_name),
        shown_path(address),
        masking.show_name(address),
        value_name,
        where,
    )
