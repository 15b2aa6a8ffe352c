"""Comparing. All of a row but the change itself is derived, and is rebuilt when out of date."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import accumulate

from django.db import transaction

from portal.actions.audit import record, writing
from portal.actions.bulk import copy_rows, update_rows
from portal.actions.jobs import enqueue
from portal.actions.store import store_bytes
from portal.changes import codec, paths, rulebook
from portal.changes.classes import TIMES_ONLY, UNATTRIBUTED
from portal.changes.compare import compare
from portal.changes.masking import show_element, show_name
from portal.changes.model import Address, Change, Class, Verdict
from portal.changes.site_rules import SiteRules, applying
from portal.changes.verdicts import judge
from portal.errors import Refused
from portal.hives import fold
from portal.models import ChangeRow, Comparison, Job, JobKind, Role, Snapshot, User, Version
from portal.models.text import storable
from portal.queries.images import image_of, picks_of
from portal.queries.lookup import require_role
from portal.queries.provenance import Step, steps_between
from portal.queries.rules import address_of, rules_touching, site_rules


@writing()
def request_comparison(actor: User, before: Version, after: Version) -> tuple[Comparison, Job]:
    require_role(actor, Role.OPERATOR, "compare versions")
    for version in (before, after):
        if version.snapshot is None:
            raise Refused(f"{version} has not been captured. Capture it, then compare.")
    comparison, _ = Comparison.objects.get_or_create(before=before.snapshot, after=after.snapshot)
    title = f"Compare {comparison}"
    job = enqueue(actor, JobKind.COMPARE, title, after.vdisk, comparison=comparison.pk)
    summary = f"Compared {comparison}"
    record(actor, "comparison.requested", summary, after.vdisk.lineage_id, comparison=comparison.pk)
    return comparison, job


def compare_snapshots(before: Snapshot, after: Snapshot) -> Comparison:
    """Computed once for each pair, whoever asks."""
    comparison, _ = Comparison.objects.get_or_create(before=before, after=after)
    steps = steps_between(before, after)
    while True:
        rules = site_rules()
        if comparison.is_ready and comparison.basis == _basis(comparison, rules, steps):
            return comparison
        with applying(lambda: rules):  # noqa: B023 - used at once
            _store(comparison, rules, steps)
        comparison.refresh_from_db()


def _basis(comparison: Comparison, rules: SiteRules, steps: list[Step]) -> str:
    parts = [(step.after.pk, step.version_id) for step in steps], rules_touching(comparison, rules)
    return hashlib.sha256(rulebook.FINGERPRINT + codec.dumps(parts)).hexdigest()


def _store(comparison: Comparison, rules: SiteRules, steps: list[Step]) -> None:
    images = image_of(comparison.before), image_of(comparison.after)
    blob, picks = comparison.blob, picks_of(comparison, comparison.changes.all())
    changes = [pick.change for pick in picks] if blob else compare(*images)
    rows = list(_rows(changes, judge(changes, *images), steps))
    if blob is None:
        packed = [codec.pack(change) for change in changes]
        blob, offsets = store_bytes(b"".join(packed)), accumulate(map(len, packed), initial=0)
        for row, data, offset in zip(rows, packed, offsets, strict=False):
            row |= {"comparison_id": comparison.pk, "offset": offset, "length": len(data)}
    counts = Counter(str(row["change_class"]) for row in rows)
    with transaction.atomic():
        as_it_was = Comparison.objects.filter(pk=comparison.pk, basis=comparison.basis)
        if not as_it_was.update(blob=blob, counts=counts):
            return  # another job was quicker
        if comparison.is_ready:  # the rows keep their ids, which change sets hold
            update_rows(ChangeRow, {pick.id: row for pick, row in zip(picks, rows, strict=True)})
        else:
            copy_rows(ChangeRow, rows)
        as_it_was.update(basis=_basis(comparison, rules, steps))


def _rows(
    changes: Sequence[Change], verdicts: Iterable[Verdict], steps: list[Step]
) -> Iterator[dict[str, object]]:
    brought_by, held = _history(steps) if len(steps) > 1 else ({}, set())
    only_version = steps[0].version_id if len(steps) == 1 else None
    for change, verdict in zip(changes, verdicts, strict=True):
        name, element = show_name(change.address), show_element(change.address)
        place = None
        if brought_by:
            place = _place(
                change.kind, address_of(storable(change.path), name, element, verdict.rule)
            )
        # An update casts doubt only on what came in the same version.
        if verdict.rule == UNATTRIBUTED and place in brought_by and place not in held:
            verdict = replace(verdict, change_class=Class.CARRY, rule="")
        yield {
            **asdict(verdict),
            "kind": change.kind,
            "op": change.op,
            "path": change.path,
            "name": name,
            "element": element,
            "version_id": brought_by.get(place, only_version),
        }


def _history(steps: list[Step]) -> tuple[dict[object, int | None], set[object]]:
    """The last version to change each place, and the places that some version held back."""
    brought_by: dict[object, int | None] = {}
    held = set()
    for step in steps:
        rows = compare_snapshots(step.before, step.after).changes
        columns = "kind", "change_class", "path", "name", "element", "rule"
        for kind, change_class, path, name, element, rule in rows.values_list(*columns):
            place = _place(kind, address_of(path, name, element, rule))
            if rule != TIMES_ONLY or place not in brought_by:
                brought_by[place] = step.version_id
            if change_class != Class.CARRY and rule != TIMES_ONLY:
                held.add(place)
    return brought_by, held


def _place(kind: str, address: Address) -> object:
    return kind, paths.identity(address), address.element and fold(address.element)
