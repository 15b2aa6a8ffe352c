"""Writes a donor's keys or file into the draft, and accounts for what that restores and loses."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from hashlib import sha256

from portal.changes import paths
from portal.changes.image import HIVE_FILES
from portal.changes.model import (
    VOLUME,
    Address,
    Change,
    Class,
    FileState,
    KeyState,
    Kind,
    Op,
    PermissionState,
    State,
    ValueState,
    Verdict,
)
from portal.changes.reader import Reader
from portal.changes.states import SETTABLE, shape
from portal.formats import security
from portal.hives import Unreadable, fold
from portal.plans.editor import Editor
from portal.plans.ledger import Blocked, essence, shown
from portal.plans.model import Pick
from portal.plans.repair.damage import PERMISSION_FINDINGS, Damage, readable
from portal.plans.repair.donor import SERVICING, Donor, servicing_objection
from portal.plans.repair.effects import Effects, dropped, effect, noun
from portal.plans.steps import Step, Translator, is_held_back

_CARRIED = Verdict(Class.CARRY, "", "", "", "")
type Place = tuple[Kind, paths.Identity]


class Extent(StrEnum):
    DAMAGE = "damage"  # what damage took under the key; all that is sound stays
    HIVE = "hive"  # the same, throughout the hive
    SUBTREE = "subtree"  # the key and all under it become as in the donor


class Offer:
    """What one donor has that the target lacks. The same for every extent."""

    def __init__(self, damage: Damage, donor: Donor) -> None:
        self.damage, self.donor = damage, donor

    @cached_property
    def changes(self) -> list[tuple[Address, Change]]:
        return self.damage.changes(self.damage.loaded, self.donor.image)

    @cached_property
    def hidden(self) -> set[Place]:
        """What the donor has, and the damage may hide in the target."""
        changes = self.damage.changes(self.damage.captured, self.donor.image)
        return {_place(it.kind, address) for address, it in changes if it.op is Op.UNREADABLE}

    @cached_property
    def servicing_objection(self) -> str:
        return servicing_objection(self.damage, self.donor)


class Restoring:
    def __init__(self, offer: Offer, extent: Extent, editor: Editor) -> None:
        self.offer, self.damage, self.extent = offer, offer.damage, extent
        self.editor, self.draft, self.ledger = editor, editor.draft, editor.ledger
        self.effects = Effects()
        self._translator = Translator(editor.rewriter, self.damage.control_set)
        self._top = paths.ROOT if extent is Extent.HIVE else self.damage.address.path
        self._taken = {_place(it.kind, address) for address, it in self.damage.healing}
        self._recreated: set[str] = set()  # keys of which the target could show nothing

    def run(self) -> Effects:
        with self._blocking(self.damage.address):
            if self.damage.area == VOLUME:
                self._restore_file()
            elif self.damage.needs_replacing:
                self._replace_hive()
            else:
                self._restore_keys()
        return self.effects

    def _restore_file(self) -> None:
        address = self.damage.address
        theirs = self.editor.after.state(address)
        step = self._translator.step(_pick(Change(Kind.FILE, Op.ADDED, address, None, theirs)))
        if self._may_restore(step) and self._put_file(step):
            self.effects.restores.append(effect(address, "the file, with its permissions"))
            if self._differs_from_last_sound(step.theirs):
                what = "its last sound contents, as the donor's are different"
                self.effects.loses.append(effect(address, what))

    def _differs_from_last_sound(self, file: State | None) -> bool:
        image = self.damage.last_sound
        entry = Reader(image).entry(self.damage.address.path) if image else None
        return entry is not None and isinstance(file, FileState) and entry.sha256 != file.sha256

    def _replace_hive(self) -> None:
        area = self.damage.area
        address = Address(VOLUME, HIVE_FILES[area])
        data, theirs = self.editor.after.hive_bytes(area), self.editor.after.state(address)
        assert isinstance(theirs, FileState)
        theirs = replace(theirs, size=len(data), sha256=sha256(data).hexdigest())
        ours = self.draft.slot(address).state
        if isinstance(ours, FileState) and ours.modified == theirs.modified:
            # A hive's file is not hashed, so with the same size and time it would pass as equal.
            theirs = replace(theirs, modified=theirs.modified + 1)
        self._put_file(_own_step(Kind.FILE, address, theirs))
        # They belong to the hive that is replaced, and Windows might apply them to this one.
        for log in (replace(address, path=address.path + it) for it in (".LOG", ".LOG1", ".LOG2")):
            if self.draft.slot(log).state:
                self.editor.put(_own_step(Kind.FILE, log, None), self.draft.slot(log), None)
        root = Address(area, paths.ROOT)
        self.effects.restores.append(effect(root, "the whole hive"))
        self.effects.loses.append(effect(root, "every change to the hive since the donor"))

    def _put_file(self, step: Step) -> bool:
        slot, theirs = self.editor.slot(step), step.theirs
        ours = slot.state
        assert isinstance(theirs, FileState)
        if isinstance(ours, FileState) and shape(ours) == shape(theirs):
            attributes = ours.attributes & ~SETTABLE | theirs.attributes & SETTABLE
            theirs = replace(theirs, attributes=attributes, links=ours.links, streams=ours.streams)
        self.editor.put(step, slot, theirs)
        return essence(theirs) != essence(slot.original)

    def _restore_keys(self) -> None:
        kept = dict(self._rebuild_set_aside())
        changes = [
            (address, change)
            for address, change in self.offer.changes
            if self._is_in_reach(address.path)
        ]
        for address, change in reversed(changes):
            if change.op is Op.REMOVED and self._is_mirrored(address):
                with self._blocking(address):
                    self._restore(_own_step(change.kind, change.address, None, change))
        for address, change in changes:
            if change.op is Op.UNREADABLE:
                reason = "The donor is damaged here too. Choose another donor."
                self.ledger.block("corruption", shown(address), reason)
            elif change.op is not Op.REMOVED:
                with self._blocking(address):
                    self._consider(address, self._translator.step(_pick(change)))
        self._account(kept)

    def _rebuild_set_aside(self) -> Iterator[tuple[Address, State]]:
        """Build each renamed branch anew from its own contents, and yield those."""
        area, loaded = self.damage.area, self.draft.target
        for path, new_name in self.damage.set_aside.items():
            aside = paths.join(paths.parent(path), new_name)
            branch = loaded.key(area, aside)
            assert branch
            what = f"renamed to {new_name} and built anew"
            self.effects.set_aside.append(effect(Address(area, path), what))
            for address, state in readable(branch, Address(area, path)):
                if not self._is_mirrored(address):
                    self.draft.write(self.draft.slot(address), state)
                yield address, state
            # Left with its values, a renamed service or task would still be started.
            with suppress(Unreadable):
                names = [value.name for value in branch.values()]
                for name in names if len(set(map(fold, names))) == len(names) else ():
                    self.draft.write(self.draft.slot(Address(area, aside, name)), None)

    def _consider(self, address: Address, step: Step) -> None:
        """`address` has the donor's names, and the step's has been rewritten."""
        change, slot = step.pick.change, self.draft.slot(step.address)
        holder = address.path if address.name is not None else paths.parent(address.path)

        def is_hidden(kind: Kind) -> bool:
            return _place(kind, address) in self.offer.hidden or fold(holder) in self._recreated

        def is_taken(kind: Kind) -> bool:
            return is_hidden(kind) or _place(kind, slot.address) in self._taken

        ours, theirs = slot.state, step.theirs
        if ours is None:
            is_wanted = self._is_mirrored(address) or is_taken(change.kind)
            if is_wanted and self._restore(step) and slot.kind is Kind.KEY and is_hidden(Kind.KEY):
                self._recreated.add(fold(address.path))
        elif isinstance(ours, KeyState) and isinstance(theirs, KeyState | PermissionState):
            if self._is_mirrored(address) or is_taken(Kind.PERMISSION) or self._is_exposed(ours):
                self._restore(replace(step, theirs=replace(ours, security=theirs.security)))
            if change.kind is Kind.KEY and shape(ours) != shape(theirs):
                self.ledger.warn("Its class or link flag is not restored", shown(slot.address))
        elif self._is_mirrored(address):
            self._restore(step)

    def _restore(self, step: Step) -> bool:
        if self._may_restore(step):
            slot = self.editor.slot(step)
            if not (isinstance(slot.state, KeyState) and step.theirs):  # more than permissions
                self._check_servicing(slot.address)
            self.editor.put(step, slot, step.theirs)
            return True
        return False

    def _check_servicing(self, address: Address) -> None:
        """A repair can reach the record of packages from a finding above it, or elsewhere."""
        is_servicing = address.area == "SOFTWARE" and paths.is_within(address.path, SERVICING)
        if is_servicing and (reason := self.offer.servicing_objection):
            self.ledger.block("corruption", f"SOFTWARE{SERVICING}", reason)

    def _may_restore(self, step: Step) -> bool:
        if self.offer.donor.is_same_machine or not is_held_back(step.pick):
            return True
        self.ledger.warn("Never taken from another vDisk", shown(step.address))
        return False

    def _is_in_reach(self, path: str) -> bool:
        tops = self._top, *self.damage.set_aside
        return any(paths.is_within(path, top) for top in tops) and not paths.is_set_aside(path)

    def _is_mirrored(self, address: Address) -> bool:
        return self.extent is Extent.SUBTREE and paths.is_within(address.path, self._top)

    def _is_exposed(self, key: KeyState) -> bool:
        """Whether it has the very permissions that the finding is about."""
        if self.damage.kind not in PERMISSION_FINDINGS:
            return False
        found = self.draft.slot(self.damage.address).original
        return isinstance(found, KeyState) and found.security == key.security

    def _account(self, kept: dict[Address, State]) -> None:
        """Hold the result against all that could be read of the target before."""
        had: dict[paths.Identity, State] = {paths.identity(at): it for at, it in kept.items()}
        written = dict.fromkeys(self.draft.slot(address) for address in kept)
        has_donor = self.offer.donor.image is not self.damage.loaded
        for address, change in self.damage.healing:
            self.effects.drops.append(dropped(address, change))
            if change.op is Op.REMOVED and change.before:
                had[paths.identity(address)] = change.before
                written[self.draft.slot(address)] = None
            elif not (has_donor and self._is_made_good(address, change)):
                self.effects.loses.append(dropped(address, change))
        for slot in self.draft.written():
            path = slot.address.path
            if slot.address.area == self.damage.area and self._is_in_reach(path):
                written[slot] = None
        for slot in sorted(written, key=lambda it: paths.order(it.address)):
            before, after = had.get(paths.identity(slot.address), slot.original), slot.state
            if before and not after:
                self.effects.loses.append(effect(slot.address, noun(slot.kind)))
            elif (
                isinstance(before, KeyState)
                and isinstance(after, KeyState)
                and _differ(before, after)
            ):
                is_bad = _place(Kind.PERMISSION, slot.address) in self._taken or self._is_exposed(
                    before
                )
                side = self.effects.restores if is_bad else self.effects.loses
                side.append(effect(slot.address, "its permissions"))
            elif isinstance(before, ValueState) and before != after:
                self.effects.loses.append(effect(slot.address, "its present data"))
            elif after and not slot.original:
                self.effects.restores.append(effect(slot.address, noun(slot.kind)))

    def _is_made_good(self, address: Address, change: Change) -> bool:
        """For what could not be read, and so is known only by where it was."""
        if not self._is_in_reach(address.path):
            return self._lacks_only_the_top(address)
        if change.kind is Kind.PERMISSION:
            return self.editor.after.has_key(change.address.area, change.address.path)
        return change.op is Op.UNREADABLE and self.draft.slot(address).state is not None

    def _lacks_only_the_top(self, key: Address) -> bool:
        """Whether all that is wrong with a key is the one subkey that is being restored."""
        if key.path not in (self._top, paths.parent(self._top)):
            return False  # first, as one broken descriptor can put a whole hive's keys to this test
        near = [it for it in self.damage.faults if key.path in (it, paths.parent(it))]
        return near == [self._top] and self.draft.slot(self.damage.address).state is not None

    @contextmanager
    def _blocking(self, address: Address) -> Iterator[None]:
        try:
            yield
        except Blocked as blocked:
            self.ledger.block(blocked.gate, shown(address), str(blocked))
        except Unreadable as damage:
            self.ledger.block("corruption", shown(address), f"It cannot be read. {damage}")


def _differ(one: KeyState, other: KeyState) -> bool:
    return not security.same(one.security, other.security)


def _place(kind: Kind, address: Address) -> Place:
    return kind, paths.identity(address)


def _pick(change: Change) -> Pick:
    return Pick(0, change, _CARRIED)


def _own_step(
    kind: Kind, address: Address, state: State | None, change: Change | None = None
) -> Step:
    """In the target's own terms, so nothing is rewritten."""
    change = change or Change(kind, Op.CHANGED, address, None, state)
    return Step(_pick(change), address, change.before, state)
