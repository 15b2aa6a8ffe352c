"""Tells damage that both sides of a comparison share from damage that one of them brought."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from portal import hives
from portal.changes.model import VOLUME, Change, Op
from portal.changes.reader import Reader
from portal.hives import fold


class _Damage(NamedTuple):
    hidden: set[tuple[str, str, str | None]]  # kind, folded path and name
    findings: dict[str, list[str]]  # their kinds, by folded path


def shared_damage(changes: Sequence[Change], before: Reader, after: Reader) -> set[Change]:
    """The unreadable changes that are unreadable on both sides, for the same reasons."""
    unreadable = [it for it in changes if it.op is Op.UNREADABLE and it.address.area != VOLUME]
    shared = set()
    for area in {change.address.area for change in unreadable}:
        old, new = _damage(before, area), _damage(after, area)
        for change in unreadable:
            if change.address.area == area:
                cause = _cause(change, before, old)
                if cause is not None and cause == _cause(change, after, new):
                    shared.add(change)
    return shared


def _damage(image: Reader, area: str) -> _Damage:
    damage = _Damage(set(), {})
    with suppress(hives.NotAHive):
        index = hives.scan(image.hive_bytes(area))
        damage.hidden.update(
            (it.kind, fold(it.path), it.name and fold(it.name)) for it in hives.diff(index, index)
        )
        for finding in index.findings:
            if finding.severity != "note":
                damage.findings.setdefault(fold(finding.path), []).append(finding.kind)
    return damage


def _cause(change: Change, image: Reader, damage: _Damage) -> list[str] | None:
    address = change.address
    with suppress(hives.Unreadable):
        path = fold(image.on_disk(address.area, address.path))
        if (change.kind, path, address.name and fold(address.name)) in damage.hidden:
            return sorted(damage.findings.get(path, ()))
    return None
