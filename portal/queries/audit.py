from dataclasses import dataclass

from django.db.models import Q, QuerySet

from portal.models import AuditEvent, User
from portal.queries.lookup import visible, where


def search_events(user: User, lineage: int | None = None, text: str = "") -> QuerySet[AuditEvent]:
    """Those that hold every word of `text`, newest first."""
    events = where(visible(user, AuditEvent), lineage=lineage).order_by("-pk")
    for word in text.split():
        events = events.filter(
            Q(summary__icontains=word) | Q(actor__icontains=word) | Q(action__icontains=word)
        )
    return events


@dataclass(frozen=True)
class Chain:
    length: int  # of its sound part
    head: str
    broken_at: int | None


def follow_chain() -> Chain:
    length, head = 0, ""
    for event in AuditEvent.objects.order_by("pk").iterator():
        if event.pk != length + 1 or event.hash != event.hash_after(head):
            return Chain(length, head, broken_at=length + 1)
        length, head = event.pk, event.hash
    return Chain(length, head, broken_at=None)
