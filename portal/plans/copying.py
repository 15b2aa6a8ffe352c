"""Plans the rewrite of a whole image, for a copy of it in another environment."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from portal.changes import paths
from portal.changes.image import Image
from portal.changes.keeping import is_text_path, should_hash
from portal.changes.model import VOLUME, Address, Change, FileState, KeyState, State
from portal.changes.reader import Reader
from portal.changes.rulebook import SERVICING
from portal.changes.states import ENCRYPTED, file_state, has_contents, is_link, key_state, same_file
from portal.formats import filelist, registry
from portal.hives import Key, Unreadable
from portal.plans.checks import check_source
from portal.plans.codec import digest, short_id
from portal.plans.draft import Draft, Slot
from portal.plans.editor import as_created
from portal.plans.hosts import UNKNOWN, warn_of_unknown_hosts
from portal.plans.ledger import Ledger, essence, shown, shown_path
from portal.plans.leftovers import leftovers_in, search_for
from portal.plans.library import Library
from portal.plans.model import Leftover, Operation, Pick, Plan, Resolution, Source
from portal.plans.planner import make_plan
from portal.plans.rewrite import Rewriter
from portal.plans.steps import is_writable_name
from portal.plans.values import ValueMap

# Text and shortcuts that may name a host, beside the kinds that every capture keeps.
_ALSO_SEARCHED = re.compile(
    "application|asp|aspx|cnf|dsn|env|hta|htm|html|inc|jnlp|js|kix|lic|lnk|odc|pac|php|pl|policy|"
    "prefs|ps1xml|py|rdg|settings|sh|sql|toml|url|website|wsf"
)


@dataclass(frozen=True)
class Replaced:
    """The image that the copy takes the place of."""

    image: Image
    values: Mapping[str, str]
    differences: Sequence[Pick]  # beyond noise, from the source to this image
    carried: Sequence[Pick]  # changes of that kind, which the copy is to get


def plan_copy(
    source: Image,
    values: Mapping[str, str],
    replaced: Replaced,
    resolutions: Mapping[str, Resolution],
) -> tuple[Plan, list[int]]:
    """The plan, and the ids of the differences that rewriting alone does away with."""
    rewrite = _Rewrite(ValueMap(values, replaced.values), replaced)
    carrying = Source(
        replaced.carried, values, source, replaced.image if replaced.carried else source
    )
    plan = make_plan([carrying], source, replaced.values, resolutions, prepare=rewrite.run)
    leftovers = list({it.id: it for it in (*plan.leftovers, *rewrite.leftovers())}.values())
    evened = set(rewrite.evened)
    differences = [
        (it.change.address, essence(it.change.before), essence(it.change.after))
        for it in replaced.differences
        if it.id not in evened
    ]
    # An approval is also for what arrives and what is lost.
    parts = plan.digest, source.files.id, [it.id for it in leftovers], differences
    whole = digest(rewrite.library.naming_key, *parts)
    # Planning looked for hosts in the source, which names them all.
    warnings = [it for it in plan.warnings if not it.startswith(UNKNOWN)]
    warnings += rewrite.unknown_hosts(values)
    return replace(plan, leftovers=leftovers, warnings=warnings, digest=whole), rewrite.evened


def files_to_keep(
    source: Image, values: Mapping[str, str], target_values: Mapping[str, str]
) -> list[str]:
    """The paths of those that planning reads: text files, and any that it may have to move."""
    library = Library(source.contents, search_for([ValueMap(values, target_values)]))
    rewriter = Rewriter.of(ValueMap(values, target_values), library)
    return [
        entry.path
        for entry in filelist.entries(source.files.read())
        if entry.sha256 and (_must_search(entry.path) or rewriter.text(entry.path) != entry.path)
    ]


class _Rewrite:
    def __init__(self, values: ValueMap, replaced: Replaced) -> None:
        self.values, self.replaced = values, replaced
        self.theirs = Reader(replaced.image)
        self.suspects: list[Slot] = []  # whatever mentions a source value, parents first
        self.unsearched: list[Slot] = []
        self.evened: list[int] = []

    def run(self, draft: Draft, library: Library, ledger: Ledger) -> None:
        self.draft, self.library, self.ledger = draft, library, ledger
        self.rewriter = Rewriter.of(self.values, library)
        check_source(draft.target, draft.target, [], ledger)
        for name, text in self.replaced.values.items() if self.replaced.carried else ():
            if self.rewriter.text(text) != text:
                ledger.block(
                    "leftovers",
                    f"Environment value {name}",
                    "The source uses its text for another value, so carried changes would be "
                    "rewritten wrongly. Carry none now, and promote them after the copy.",
                )
        if library.search:
            for area in sorted(draft.target.image.hives):
                self._search_hive(area)
            self._search_files()
        for slot in self.suspects:
            state = self.rewriter.state(slot.address, slot.state)
            if state != slot.state and _is_writable(slot.state):
                draft.write(slot, state, rewritten=True)
        for slot in reversed(self.suspects):
            self._rename(slot)
        self.evened = [it.id for it in self.replaced.differences if self._is_even(it.change)]

    def unknown_hosts(self, source_values: Mapping[str, str]) -> list[str]:
        """Once all is written. Warns of those in what the copy has and the other image has not."""
        arriving: dict[Slot, None] = {}
        for pick in self.replaced.differences:
            if pick.change.before and pick.verdict.rule != SERVICING:
                with suppress(Unreadable):
                    arriving[self.draft.slot(pick.change.address)] = None
        arriving |= dict.fromkeys(self.draft.written())
        operations = [Operation(it.kind, it.address, None, it.state) for it in arriving]
        ledger = Ledger({}, self.library.naming_key)
        known = self.replaced.values.values()
        warn_of_unknown_hosts(
            operations, self.theirs, known, source_values.values(), self.library, ledger
        )
        return ledger.warnings()

    def leftovers(self) -> list[Leftover]:
        """Once all is written. What could not be rewritten still stands."""
        standing = [
            Operation(slot.kind, slot.address, None, slot.state)
            for slot in self.suspects
            if slot.state
        ]
        return leftovers_in(standing, self.library) + [
            Leftover(
                short_id(
                    self.library.naming_key, paths.identity(slot.address), essence(slot.state)
                ),
                shown_path(slot.address),
                None,
                "",
                "not searched, since its contents were not kept",
            )
            for slot in self.unsearched
            if slot.state == slot.original
        ]

    def _search_hive(self, area: str) -> None:
        pending: list[tuple[str, Key | None]] = [(paths.ROOT, None)]
        while pending:
            path, key = pending.pop()
            if paths.is_set_aside(path):
                continue  # by a repair, as it cannot be read or deleted
            try:
                key = key or self.draft.target.key(area, path)
                assert key
                self.suspects += map(self.draft.slot, self._mentions(area, path, key))
                pending += [(paths.join(path, it.name), it) for it in key.subkeys()]
            except Unreadable as damage:
                self._block_unreadable(Address(area, path), str(damage))

    def _mentions(self, area: str, path: str, key: Key) -> Iterator[Address]:
        address, state, values = Address(area, path), key_state(key), key.values()
        label = registry.encode(paths.leaf(path)) + b"\0\0" + state.class_name
        if self._is_named_in(label) or self.rewriter.state(address, state) != state:
            yield address
        for value in values:
            # The search finds text. A value that starts with 1 may hold a binary SID.
            has_sid = value.data[:1] == b"\1" and self.rewriter.descriptor(value.data) != value.data
            if has_sid or self._is_named_in(registry.encode(value.name) + b"\0\0" + value.data):
                yield Address(area, path, value.name)

    def _is_named_in(self, data: bytes) -> bool:
        return self.library.search.in_bytes(data).mentioned

    def _search_files(self) -> None:
        image = self.draft.target
        entries = list(filelist.entries(image.image.files.read()))
        self.library.fetch(entry.sha256 for entry in entries)
        self.library.search_ahead(file_state(entry, image.descriptors) for entry in entries)
        for entry in entries:
            address = Address(VOLUME, entry.path)
            if entry.error:
                self._block_unreadable(address, f"Windows error {entry.error}")
                continue
            file = image.state(address)
            assert isinstance(file, FileState)
            if should_hash(entry) and _must_search(entry.path) and not self.library.has(file):
                self.unsearched.append(self.draft.slot(address))
            if (
                self._is_named_in(registry.encode(paths.leaf(entry.path)) + b"\0\0" + file.reparse)
                or self.library.found_in(file).mentioned
                or self.rewriter.descriptor(file.security) != file.security
            ):
                self.suspects.append(self.draft.slot(address))

    def _block_unreadable(self, address: Address, cause: str) -> None:
        reason = f"It cannot be read ({cause}), so it cannot be searched. Repair the source first."
        self.ledger.block("corruption", shown_path(address), reason)

    def _rename(self, slot: Slot) -> None:
        """What cannot be moved whole stays, and is then reported as a leftover."""
        area, path, name = slot.address.area, slot.address.path, slot.address.name
        old = paths.leaf(path) if name is None else name
        new = self.rewriter.text(old)
        if new == old or slot.parent is None:
            return
        if name is None and not is_writable_name(new, is_file=area == VOLUME):
            return
        try:
            if not all(self._can_move(each.state) for each in self._tree(slot)):
                return
            twin = self._child(slot.parent, slot, new)
        except Unreadable:
            return  # reported by the search
        if twin.state is None:
            self._move(slot, twin)
        elif name is not None and twin.state == slot.state:
            self.draft.write(slot, None)
        else:
            reason = (
                f"Once rewritten, it has the name of {shown(twin.address)}. "
                "Remove one of the two in the source."
            )
            self.ledger.block("leftovers", shown(slot.address), reason)

    def _tree(self, slot: Slot) -> Iterator[Slot]:
        yield slot
        for child in self.draft.contents(slot):
            yield from self._tree(child)

    def _can_move(self, state: State | None) -> bool:
        if isinstance(state, FileState):
            is_kept = not has_contents(state) or self.library.has(state)
            return _is_writable(state) and is_kept and not state.streams
        return not (isinstance(state, KeyState) and len(state.class_name) % 2)

    def _child(self, parent: Slot, like: Slot, name: str) -> Slot:
        area, path = parent.address.area, parent.address.path
        if like.address.name is None:
            return self.draft.slot(Address(area, paths.join(path, name)))
        return self.draft.slot(Address(area, path, name))

    def _move(self, old: Slot, new: Slot) -> None:
        state = as_created(old.state) if isinstance(old.state, FileState) else old.state
        self.draft.write(new, state, rewritten=True)
        for child in self.draft.contents(old):
            address = child.address
            name = paths.leaf(address.path) if address.name is None else address.name
            self._move(child, self._child(new, child, name))
        self.draft.write(old, None)

    def _is_even(self, change: Change) -> bool:
        address = replace(change.address, element=None)
        with suppress(Unreadable):
            ours = self.draft.slot(address).state
            if change.after is not None:
                if isinstance(ours, FileState) and isinstance(change.after, FileState):
                    return same_file(ours, change.after)
                return ours == self.theirs.state(address)
            if ours is None:  # renamed, and the other image may have it under the new name
                text = self.rewriter.text
                moved = Address(
                    address.area, text(address.path), address.name and text(address.name)
                )
                return self.theirs.state(moved) is not None
        return False


def _must_search(path: str) -> bool:
    return is_text_path(path) or bool(_ALSO_SEARCHED.fullmatch(paths.suffix(path)))


def _is_writable(state: State | None) -> bool:
    """Writing a hard link would change other files too."""
    if not isinstance(state, FileState):
        return True
    return state.links == 1 and not is_link(state) and not state.attributes & ENCRYPTED
