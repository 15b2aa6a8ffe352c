"""Finds the source's environment values in what would be written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from portal.changes import masking, paths
from portal.changes.compare import hashes
from portal.changes.image import Contents
from portal.changes.keeping import may_be_carried
from portal.changes.model import Address, Change, FileState, KeyState, Kind, State, ValueState
from portal.changes.states import has_contents, same_contents
from portal.formats import registry
from portal.plans.codec import short_id
from portal.plans.ledger import shown_path
from portal.plans.library import SMALL, Library
from portal.plans.model import Cleared, Leftover, Operation
from portal.plans.search import Found, Search
from portal.plans.values import ValueMap


def search_for(maps: Sequence[ValueMap]) -> Search:
    names = {text: name for values in maps for text, name in values.names.items()}
    return Search(names, {target for values in maps for target in values.targets})


def clear(changes: Iterable[Change], contents: Contents, values: Mapping[str, str]) -> Cleared:
    """Searches large files once, for every plan that will write them."""
    library = Library(contents, search_for([ValueMap(values, {})]))
    large = [
        it.after for it in changes if isinstance(it.after, FileState) and it.after.size > SMALL
    ]
    library.fetch(file.sha256 for file in large)
    library.search_ahead(kept := [file for file in large if library.has(file)])
    sha256s = {file.sha256 for file in kept if not library.found_in(file).mentioned}
    return Cleared(sorted(library.search.texts), sorted(sha256s))


def leftovers_in_changes(
    changes: Iterable[Change],
    contents: Contents,
    source_values: Mapping[str, str],
    target_values: Mapping[str, str],
) -> list[Leftover]:
    """For a version made by hand. A file that should have been kept, and was not, counts too."""
    changes = list(changes)
    library = Library(contents, search_for([ValueMap(source_values, target_values)]))
    library.fetch(sha256 for change in changes for sha256 in hashes(change))
    writes = [Operation(it.kind, it.address_on_disk, it.before, it.after) for it in changes]
    unsearched = [
        _leftover(library, write.address, file, "", "not searched: its contents were not kept")
        for write in writes
        if library.search and (file := _new_file(write)) and not library.has(file)
        if has_contents(file) and file.links == 1 and may_be_carried(write.address.path)
    ]
    return leftovers_in(writes, library) + unsearched


def leftovers_in(operations: Sequence[Operation], library: Library) -> list[Leftover]:
    if not library.search:
        return []
    library.search_ahead(filter(None, map(_new_file, operations)))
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
            yield _leftover(library, address, None, hit.value_name, "in its name")
    for hit in _in_data(operation, library).leftovers:
        where = f"{hit.encoding} at byte {hit.offset}"
        yield _leftover(library, address, after, hit.value_name, where)


def _in_data(operation: Operation, library: Library) -> Found:
    after = operation.after
    if isinstance(after, ValueState):
        return library.search.in_bytes(after.data)
    if isinstance(after, KeyState):
        return library.search.in_bytes(after.class_name)
    file = _new_file(operation)
    if file is None:
        return Found([], False)
    return library.found_in(file) if has_contents(file) else library.search.in_bytes(file.reparse)


def _new_file(operation: Operation) -> FileState | None:
    """The file that is written, unless its contents stay as they are."""
    before, after = operation.before, operation.after
    if not isinstance(after, FileState):
        return None
    return None if isinstance(before, FileState) and same_contents(before, after) else after


def _leftover(
    library: Library, address: Address, state: State | None, value_name: str, where: str
) -> Leftover:
    written = state.sha256 if isinstance(state, FileState) else state
    return Leftover(
        short_id(library.naming_key, paths.identity(address), written, value_name),
        shown_path(address),
        masking.show_name(address),
        value_name,
        where,
    )
