from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from portal.changes.classes import UNATTRIBUTED
from portal.changes.model import Class
from portal.models.snapshots import Snapshot
from portal.models.store import Blob


class Comparison(models.Model):
    before = models.ForeignKey(Snapshot, models.PROTECT, related_name="+")
    after = models.ForeignKey(Snapshot, models.PROTECT, related_name="comparisons")
    # The exact changes, one after another. Null until they are computed.
    blob = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    counts = models.JSONField(default=dict)  # by class
    # A digest of the rules and the versions in between that its rows were derived from.
    basis = models.CharField(default="")

    class Meta:
        constraints = [models.UniqueConstraint("before", "after", name="one_comparison_per_pair")]

    def __str__(self) -> str:
        return f"{self.before} to {self.after}"

    @property
    def is_ready(self) -> bool:
        return self.blob_id is not None

    @property
    def beyond_noise(self) -> int:
        """An unattributed change is not picked by default, but may be anyone's work."""
        unattributed = self.changes.filter(change_class=Class.NOISE, rule=UNATTRIBUTED).count()
        return sum(self.counts.values()) - int(self.counts.get(Class.NOISE, 0)) + unattributed


class Shown(models.Model):
    """A difference as people see it: secrets masked, long values cut."""

    kind = models.CharField()
    op = models.CharField()
    path = models.TextField()
    name = models.TextField(null=True)  # noqa: DJ001 - the default value's name is empty
    before_text = models.TextField()
    after_text = models.TextField()

    class Meta:
        abstract = True


class ChangeRow(Shown):
    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="changes")
    offset = models.BigIntegerField()  # of the exact change in the comparison's blob
    length = models.IntegerField()
    element = models.TextField(null=True)  # noqa: DJ001
    change_class = models.CharField()
    rule = models.CharField()
    group = models.TextField()
    unit = models.TextField()
    # The last in the range to change it. Null if that is not known.
    version = models.ForeignKey(
        "Version",
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )

    class Meta:
        verbose_name = "change"
        indexes = [models.Index(fields=["comparison", "change_class", "id"])]

    def __str__(self) -> str:
        return f"{self.op} {self.path}"


class ChangeSet(models.Model):
    title = models.CharField(max_length=200)
    comparison = models.ForeignKey(Comparison, models.PROTECT, related_name="change_sets")
    picked = ArrayField(models.BigIntegerField())  # ids of changes
    created_by = models.ForeignKey("User", models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # The one that stores its files' contents.
    job = models.ForeignKey("Job", models.PROTECT, null=True, blank=True, related_name="+")
    # What that job's search found nothing in: a portal.plans.model.Cleared, as JSON.
    cleared = models.ForeignKey(Blob, models.PROTECT, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.title

    def changes(self) -> models.QuerySet[ChangeRow]:
        picked = ChangeSet.objects.filter(pk=self.pk).values(
            change=models.Func("picked", function="unnest")
        )
        return self.comparison.changes.filter(pk__in=picked)
