from django.db.models import Q, QuerySet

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
