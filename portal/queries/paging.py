from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Model, QuerySet


@dataclass(frozen=True)
class Page[Row: Model]:
    rows: Sequence[Row]
    next: int | None  # the `after` of the next page


def page_of[Row: Model](rows: QuerySet[Row], after: int | None, limit: int) -> Page[Row]:
    """By id, so a deep page costs what the first does. Newest first if `rows` is ordered so."""
    is_descending = rows.query.order_by == ("-pk",)
    if after is not None:
        rows = rows.filter(pk__lt=after) if is_descending else rows.filter(pk__gt=after)
    found = list(rows.order_by("-pk" if is_descending else "pk")[: limit + 1])
    return Page(found[:limit], found[limit - 1].pk if len(found) > limit else None)
