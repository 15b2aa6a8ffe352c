from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate

from django.db import transaction

from portal.actions.audit import record, writing
from portal.actions.bulk import copy_rows
from portal.actions.checks import save_valid
from portal.actions.jobs import enqueue
from portal.actions.store import store_bytes
from portal.changes import codec
from portal.changes.compare import compare
from portal.changes.masking import show_element, show_name
from portal.changes.model import Class
from portal.changes.verdicts import judge
from portal.errors import Invalid, Refused
from portal.models import (
    ChangeRow,
    ChangeSet,
    Comparison,
    Job,
    JobKind,
    Role,
    Snapshot,
    User,
    Version,
)
from portal.queries.images import image_of
from portal.queries.lookup import require_role

PICKABLE = (Class.CARRY, Class.NOISE)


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
    if comparison.is_ready:
        return comparison
    images = image_of(before), image_of(after)
    changes = compare(*images)
    verdicts = judge(changes, *images)
    packed = [codec.pack(change) for change in changes]
    blob = store_bytes(b"".join(packed))
    offsets = accumulate(map(len, packed), initial=0)
    rows = (
        {
            **asdict(verdict),
            "comparison_id": comparison.pk,
            "kind": change.kind,
            "op": change.op,
            "path": change.path,
            "name": show_name(change.address),
            "element": show_element(change.address),
            "offset": offset,
            "length": len(record),
        }
        for change, verdict, record, offset in zip(changes, verdicts, packed, offsets, strict=False)
    )
    counts = Counter(verdict.change_class.value for verdict in verdicts)
    with transaction.atomic():
        if Comparison.objects.filter(pk=comparison.pk, blob=None).update(blob=blob, counts=counts):
            copy_rows(ChangeRow, rows)
    comparison.refresh_from_db()
    return comparison


@writing()
def create_change_set(
    actor: User, title: str, comparison: Comparison, picked: Sequence[int] | None
) -> tuple[ChangeSet, Job]:
    """Without `picked`, it takes every change of class carry."""
    require_role(actor, Role.OPERATOR, "make a change set")
    if not comparison.is_ready:
        raise Refused("This comparison is not ready. Wait for its job.")
    if picked is None:
        carried = comparison.changes.filter(change_class=Class.CARRY)
        picked = list(carried.values_list("pk", flat=True))
    else:
        _check_pickable(comparison, picked)
    if not picked:
        raise Invalid("There is nothing to carry. Pick a change, or compare other versions.")
    change_set = ChangeSet(
        title=title.strip(), comparison=comparison, picked=sorted(set(picked)), created_by=actor
    )
    save_valid(change_set)
    job = freeze(actor, change_set)
    record(
        actor,
        "change_set.created",
        f"Picked {len(change_set.picked):,} changes from {comparison} as “{change_set}”",
        comparison.after.version.vdisk.lineage_id,
        change_set=change_set.pk,
        comparison=comparison.pk,
    )
    return change_set, job


def freeze(actor: User | None, change_set: ChangeSet) -> Job:
    vdisk, title = change_set.comparison.after.version.vdisk, f"Store the files of “{change_set}”"
    change_set.job = enqueue(actor, JobKind.FREEZE, title, vdisk, change_set=change_set.pk)
    change_set.save(update_fields=["job"])
    return change_set.job


def _check_pickable(comparison: Comparison, picked: Sequence[int]) -> None:
    classes = dict(comparison.changes.values_list("pk", "change_class"))
    for id in picked:
        if id not in classes:
            raise Invalid(f"The change {id} is not part of this comparison. Pick from its list.")
        if classes[id] not in PICKABLE:
            raise Invalid(
                f"The change {id} is of class {classes[id]}, which is never carried. Leave it out."
            )
