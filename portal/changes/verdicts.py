"""What the rules make of each change."""

from collections.abc import Mapping, Sequence
from functools import cache

from portal.changes import elements, masking
from portal.changes.classes import classify
from portal.changes.compare import hashes, list_bytes
from portal.changes.groups import group_changes
from portal.changes.image import Image, Stored
from portal.changes.model import Change, Class, State, Verdict
from portal.changes.reader import Reader
from portal.changes.units import units_of


def judge(changes: Sequence[Change], before: Image, after: Image) -> list[Verdict]:
    """Pass all the changes of a comparison: what came with a change can decide its class."""
    old, new = Reader(before), Reader(after)
    grouped = group_changes(changes, old, new)
    groups, units = grouped.groups, units_of(changes, grouped, old, new)
    rulings = classify(changes, groups, old, new)
    lists = (change for change in changes if change.address.element is not None)
    sides = _Sides(after.contents.find({sha256 for change in lists for sha256 in hashes(change)}))
    return [
        Verdict(
            change_class,
            rule,
            masking.printable(rule if change_class is Class.MANUAL else group),
            sides.text(change, change.before),
            sides.text(change, change.after),
            masking.printable(unit),
        )
        for change, group, unit, (change_class, rule) in zip(
            changes, groups, units, rulings, strict=True
        )
    ]


class _Sides:
    def __init__(self, kept: Mapping[str, Stored]) -> None:
        self._elements = cache(
            lambda form, state: elements.by_key(form.parse(list_bytes(state, kept) or b""))
        )

    def text(self, change: Change, state: State | None) -> str:
        address = change.address
        if address.element is None:
            return masking.show(change.kind, address, state)
        form = elements.form_of(address)
        assert form
        listed = self._elements(form, state)
        return masking.show_entry(address, listed.get(elements.key_of(address.element)))
