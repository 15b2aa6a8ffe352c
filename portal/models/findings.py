from django.db import models
from django.utils import timezone

from portal.models.snapshots import Snapshot


class Acceptance(models.Model):
    """A person's word that a finding may stay. Later versions share it until the damage changes."""

    version = models.ForeignKey("Version", models.PROTECT, related_name="+")
    reason = models.TextField()
    accepted_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    accepted_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.reason


class Finding(models.Model):
    """A portal.scans.finding.Finding in one snapshot. It keeps its id when scanned again."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="findings")
    kind = models.CharField()
    severity = models.CharField()  # note, warning or error
    path = models.TextField()
    message = models.TextField()
    identity = models.CharField()
    evidence = models.TextField()
    source = models.CharField()
    acceptance = models.ForeignKey(Acceptance, models.SET_NULL, null=True, related_name="findings")

    class Meta:
        indexes = [models.Index(fields=["identity"])]

    def __str__(self) -> str:
        return f"{self.kind} at {self.path}"
