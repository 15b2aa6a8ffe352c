from django.db import models

from portal.models.comparisons import ChangeSet
from portal.models.snapshots import Snapshot


class Presence(models.Model):
    """Whether a snapshot holds a change set, found by planning it there."""

    class State(models.TextChoices):
        HAS = "has"
        LACKS = "lacks"
        LOST = "lost"
        UNKNOWN = "unknown"

    change_set = models.ForeignKey(ChangeSet, models.CASCADE, related_name="presences")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="+")
    state = models.CharField(choices=State)
    reason = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("change_set", "snapshot", name="one_presence")]

    def __str__(self) -> str:
        return self.reason
