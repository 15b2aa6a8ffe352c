from django.db import models

from portal.models.snapshots import Snapshot


class Finding(models.Model):
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="findings")
    kind = models.CharField()
    severity = models.CharField()  # note, warning or error
    path = models.TextField()
    message = models.TextField()

    def __str__(self) -> str:
        return f"{self.kind} at {self.path}"
