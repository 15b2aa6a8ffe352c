from django.db.models import Q, QuerySet

from portal.changes.classes import UNATTRIBUTED
from portal.changes.model import Class
from portal.errors import Refused
from portal.models import ChangeRow, Comparison, Job, JobKind, Version
from portal.queries.lookup import where

# An unattributed change is noise only in that it is not picked by default. It may be anyone's work.
CARRY_OR_UNATTRIBUTED = Q(change_class=Class.CARRY) | Q(rule=UNATTRIBUTED)
SURELY_NOISE = Q(change_class=Class.NOISE) & ~Q(rule=UNATTRIBUTED)


def filter_changes(
    changes: QuerySet[ChangeRow],
    change_class: str | None,
    text: str = "",
    version: int | None = None,
) -> QuerySet[ChangeRow]:
    """The text is looked for in what is shown, so a masked secret gives no hit."""
    changes = where(changes, change_class=change_class, version=version)
    for word in text.split():
        columns = ("path", "name", "element", "group", "rule", "before_text", "after_text")
        matches = [(f"{column}__icontains", word) for column in columns]
        changes = changes.filter(Q(*matches, _connector=Q.OR))
    return changes


def since_parent(versions: list[Version]) -> dict[int, Comparison]:
    """By version id, the comparison of each with its parent, where both are captured."""
    pairs = {
        (version.parent.snapshot_id, version.snapshot_id): version.pk
        for version in versions
        if version.parent
    }
    ready = Comparison.objects.filter(after__in=[after for _, after in pairs]).exclude(blob=None)
    return {
        pairs[pair]: comparison
        for comparison in ready
        if (pair := (comparison.before_id, comparison.after_id)) in pairs
    }


def require_ready(comparison: Comparison) -> None:
    if not comparison.is_ready:  # an empty list would read as "nothing changed"
        raise Refused("This comparison is not ready. Wait for its job.")


def comparing_job(comparison: Comparison) -> Job | None:
    return Job.objects.filter(kind=JobKind.COMPARE, parameters__comparison=comparison.pk).last()


def versions_of(comparison: Comparison) -> dict[int, Version]:
    """Those that brought its changes, oldest first."""
    versions = Version.objects.filter(pk__in=comparison.changes.values("version").distinct())
    return {version.pk: version for version in versions.order_by("created_at", "number")}
