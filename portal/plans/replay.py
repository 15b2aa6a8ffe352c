"""Replays one source onto the draft, in an order that gives each pick a fair view of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from portal.changes import masking, paths
from portal.changes.groups import WINDOWS
from portal.changes.model import VOLUME, Kind
from portal.changes.states import shape
from portal.hives import Unreadable, fold
from portal.plans import counters
from portal.plans.draft import Slot
from portal.plans.editor import Editor
from portal.plans.ledger import Blocked, shown
from portal.plans.lists import merge_list
from portal.plans.merge import Merge
from portal.plans.model import Outcome, Pick
from portal.plans.steps import Step, Translator, is_held_back


class Replay:
    def __init__(self, editor: Editor, merge: Merge) -> None:
        self.editor, self.merge, self.ledger = editor, merge, editor.ledger
        self.outcomes: dict[int, Outcome] = {}
        self._policy_versions: list[tuple[Step, Slot]] = []

    def run(self, picks: Sequence[Pick]) -> dict[int, Outcome]:
        steps = sorted(self._steps(picks), key=lambda step: paths.order(step.address))
        shared = self._shared_files(steps)
        removals, counts, released, writes, permissions = [], [], [], [], []
        lists = defaultdict(list)
        for step in steps:
            change = step.pick.change
            if step.address.element is not None:
                lists[paths.identity(step.address), step.base, step.theirs].append(step)
            elif change.kind is Kind.PERMISSION:
                permissions.append(step)
            elif counters.is_shared_count(step):
                counts.append(step)
            elif step.theirs is None and (step.address.area, fold(step.address.path)) in shared:
                released.append(step)
            elif step.theirs is None or (step.base and shape(step.base) != shape(step.theirs)):
                removals.append(step)
            else:
                writes.append(step)

        # A list that goes must go before its folder. Any other may need its folder made first.
        self._each_list(group for group in lists.values() if group[0].theirs is None)
        self._each(reversed(removals), self.merge.whole)
        self._each(writes, self._write)
        self._each_list(group for group in lists.values() if group[0].theirs is not None)
        self._each(permissions, self.merge.whole)
        writing = {s.pick.verdict.group for s in steps if self._outcome(s) is Outcome.WRITTEN}
        self._each(counts, lambda step, slot: self._count(step, slot, writing))
        self._each(reversed(released), self._release)
        self._raise_policy_versions()
        return self.outcomes

    def _steps(self, picks: Sequence[Pick]) -> Iterable[Step]:
        translator = Translator(self.editor.rewriter, self.editor.draft.target.control_set)
        for pick in sorted(picks, key=lambda pick: paths.identity(pick.change.address)[:2]):
            if is_held_back(pick):
                self.outcomes[pick.id] = Outcome.HELD_BACK
                self.ledger.warn("Picked, but never carried", shown(pick.change.address))
                continue
            try:
                yield translator.step(pick)
            except Blocked as blocked:
                self._block([pick], blocked)

    def _shared_files(self, steps: list[Step]) -> set[tuple[str, str]]:
        """Files to remove that the target counts, with their folders. They wait for the counts."""
        shared = set()
        for step in steps:
            area, path = step.address.area, fold(step.address.path)
            if step.theirs is not None:
                continue
            try:
                if counters.is_shared_count(step) or (
                    area == VOLUME and counters.is_counted(self.editor.draft, path)
                ):
                    shared |= {(area, each) for each in (path, *paths.ancestors(path))}
            except Unreadable as damage:
                self._block([step.pick], _unreadable(damage))
        return shared

    def _each(self, steps: Iterable[Step], merge: Callable[[Step, Slot], Outcome]) -> None:
        for step in steps:
            self._attempt([step], lambda steps, slot: [merge(steps[0], slot)])

    def _each_list(self, lists: Iterable[list[Step]]) -> None:
        for group in lists:
            self._attempt(group, lambda steps, slot: merge_list(self.editor, steps, slot))

    def _attempt(
        self, steps: list[Step], merge: Callable[[list[Step], Slot], list[Outcome]]
    ) -> None:
        slot = None
        try:
            slot = self.editor.slot(steps[0])
            for step, outcome in zip(steps, merge(steps, slot), strict=True):
                self.outcomes[step.pick.id] = outcome
        except Blocked as blocked:
            self._block([step.pick for step in steps], blocked)
        except Unreadable as damage:
            self._block([step.pick for step in steps], _unreadable(damage))
        outcome = self.outcomes[steps[0].pick.id]
        if slot and steps[0].theirs is None and steps[0].address.element is None and slot.state:
            self.editor.left[slot] = outcome

    def _write(self, step: Step, slot: Slot) -> Outcome:
        if counters.is_policy_version(self.editor.library, step, slot):
            self._policy_versions.append((step, slot))
            return Outcome.ALREADY_THERE
        return self.merge.whole(step, slot)

    def _count(self, step: Step, slot: Slot, writing: set[str]) -> Outcome:
        group = step.pick.verdict.group
        # A file in a shared folder has no known owner, so any other write may be its user.
        if group in writing or (group == WINDOWS and writing):
            return counters.move_count(self.editor, step, slot) or self.merge.whole(step, slot)
        if slot.state != step.theirs:
            message = "A use count stays as it is, since nothing else of its group is written"
            self.ledger.warn(message, shown(slot.address))
        return Outcome.ALREADY_THERE if slot.state == step.theirs else Outcome.KEPT_OURS

    def _release(self, step: Step, slot: Slot) -> Outcome:
        is_file = slot.state and step.address.area == VOLUME
        if is_file and counters.is_counted(self.editor.draft, step.address.path):
            self.ledger.warn("Kept, since the target still counts a user", shown(slot.address))
            return Outcome.KEPT_OURS
        return self.merge.whole(step, slot)

    def _raise_policy_versions(self) -> None:
        try:
            raised = counters.raise_policy_versions(self.editor)
        except Unreadable as damage:
            self.ledger.block("corruption", paths.GROUP_POLICY, str(_unreadable(damage)))
            return
        for step, slot in self._policy_versions:
            if slot in raised:
                self.outcomes[step.pick.id] = Outcome.WRITTEN

    def _outcome(self, step: Step) -> Outcome | None:
        return self.outcomes.get(step.pick.id)

    def _block(self, picks: list[Pick], blocked: Blocked) -> None:
        change = picks[0].change
        name = masking.show_name(change.address)
        self.ledger.block(
            blocked.gate, change.path + ("" if name is None else f":{name}"), str(blocked)
        )
        self.outcomes |= {pick.id: Outcome.BLOCKED for pick in picks}


def _unreadable(damage: Unreadable) -> Blocked:
    return Blocked(
        f"Planning it meets damage: {str(damage).rstrip('.')}. Repair that first.", "corruption"
    )
