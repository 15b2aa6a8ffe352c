from dataclasses import dataclass, field
from itertools import accumulate

from django.db.models import Count, Min, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from portal.models import ChangeRow, Comparison, Version
from portal.queries.lookup import where


def filter_changes(
    changes: QuerySet[ChangeRow], change_class: str | None, text: str = ""
) -> QuerySet[ChangeRow]:
    """The text is looked for in what is shown, so a masked secret gives no hit."""
    changes = where(changes, change_class=change_class)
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


@dataclass
class Group:
    name: str
    first: int  # the id of its first change, which stands for the group in forms and URLs
    count: int
    rows: list[ChangeRow] = field(default_factory=list)  # the first few, or none

    @property
    def last_shown(self) -> int | None:
        return self.rows[-1].pk if self.rows else None


def grouped(changes: QuerySet[ChangeRow], rows_per_group: int, rows_in_all: int) -> list[Group]:
    totals = changes.values_list("group").annotate(Min("pk"), Count("pk")).order_by("group")
    groups = {name: Group(name, first, count) for name, first, count in totals}
    sizes = accumulate(min(group.count, rows_per_group) for group in groups.values())
    unfolded = [name for name, size in zip(groups, sizes, strict=True) if size <= rows_in_all]
    ranked = changes.filter(group__in=unfolded).annotate(
        rank=Window(RowNumber(), partition_by="group", order_by="pk")
    )
    first_ids = list(ranked.filter(rank__lte=rows_per_group).values_list("pk", flat=True))
    for row in changes.filter(pk__in=first_ids).order_by("pk"):
        groups[row.group].rows.append(row)
    return list(groups.values())
