from django.db import models
from django.utils import timezone

from portal.models.store import Blob


class Snapshot(models.Model):
    """What a capture read. Its blobs never change; facts and findings are derived from them."""

    version = models.ForeignKey("Version", models.PROTECT, related_name="snapshots")
    captured_at = models.DateTimeField(default=timezone.now)
    listing = models.ForeignKey(Blob, models.PROTECT, related_name="+")  # as the server cut it
    files = models.ForeignKey(Blob, models.PROTECT, related_name="+")  # the same, with hashes
    flaws = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")  # of its files
    facts = models.JSONField(default=dict)
    scanned_at = models.DateTimeField(null=True)
    hashed_at = models.DateTimeField(null=True)  # when every file was last read, none assumed
    loaded_at = models.DateTimeField(null=True)  # when Windows last gave its verdict on the hives

    def __str__(self) -> str:
        return str(self.version)


class HiveFile(models.Model):
    class Part(models.TextChoices):
        PRIMARY = "primary"
        LOG = "log"
        REPLAYED = "replayed"  # the primary with its logs applied: what everything reads

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="hive_files")
    hive = models.CharField()
    part = models.CharField(choices=Part)
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"{self.hive} ({self.part})"


class HandOver(models.Model):
    """What was done by hand to an open version in a protected environment."""

    snapshot = models.OneToOneField(Snapshot, models.CASCADE, related_name="hand_over")
    # From the verified snapshot in a promotion's version, else from the parent's.
    comparison = models.ForeignKey("Comparison", models.PROTECT, related_name="+")
    leftovers = models.JSONField()
    lost = models.JSONField()  # the plan's operations that no longer stand
    damage = models.JSONField()  # paths of errors that the scan had not found before

    def __str__(self) -> str:
        return str(self.snapshot)
