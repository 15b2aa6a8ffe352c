import json

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from portal.models.accounts import User
from portal.models.comparisons import ChangeSet, Shown
from portal.models.encryption import EncryptedTextField
from portal.models.snapshots import Snapshot
from portal.models.store import Blob
from portal.models.vdisks import VDisk, Version


class Plan(models.Model):
    """Change sets merged against one target snapshot. It never changes: we plan again."""

    target = models.ForeignKey(Snapshot, models.PROTECT, related_name="+")
    # The version that the vDisk was rolled back to, when this was planned.
    override = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    # The target's hives as Windows loads them, by name, where healing makes that differ.
    healed_hives = models.JSONField(default=dict)  # blob ids, in hex
    # Hives that must be loaded to be healed, each with new names for branches to rename aside.
    packed_loads = models.TextField(default="{}")  # JSON, with names that jsonb cannot hold
    effects = models.JSONField(default=dict)  # what a repair restores and loses
    digest = models.CharField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")  # the exact operations
    operation_count = models.IntegerField()
    bytes_written = models.BigIntegerField()
    # The lists of portal.plans.model.Plan, whose text is masked.
    conflicts = models.JSONField()
    leftovers = models.JSONField()
    obstacles = models.JSONField()
    manual_steps = models.JSONField()
    warnings = models.JSONField()
    outcomes = models.JSONField()  # the ids of the picked changes, by what became of them

    def __str__(self) -> str:
        return self.digest[:12]

    @property
    def loads(self) -> dict[str, dict[str, str]]:
        return dict(json.loads(self.packed_loads))


class OperationRow(Shown):
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="operations")
    is_rewritten = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.op} {self.path}"


class PromotionState(models.TextChoices):
    PLANNING = "planning"
    PLANNED = "planned"
    APPROVED = "approved"
    APPLYING = "applying"
    VERIFIED = "verified"  # until its version reaches Production, so in Test too
    RELEASED = "released"
    FAILED = "failed"  # may be planned or applied again
    DISCARDED = "discarded"
    ROLLED_BACK = "rolled_back"


class PromotionKind(models.TextChoices):
    """How its plan comes about. workers/planners has a file of each name."""

    CHANGES = "changes"  # change sets, merged into the target
    REPAIR = "repair"  # a subtree or file, restored from a donor
    COPY = "copy"  # a whole version, copied and rewritten


class Promotion(models.Model):
    """One plan's way into one new version."""

    UNAPPLIED = (
        PromotionState.PLANNING,
        PromotionState.PLANNED,
        PromotionState.APPROVED,
        PromotionState.FAILED,
    )
    OPEN = (*UNAPPLIED, PromotionState.APPLYING, PromotionState.VERIFIED)

    kind = models.CharField(choices=PromotionKind, default=PromotionKind.CHANGES)
    title = models.TextField()
    vdisk = models.ForeignKey(VDisk, models.PROTECT, related_name="promotions")
    change_sets = models.ManyToManyField(ChangeSet, related_name="promotions")
    keeps_rolled_back = models.BooleanField(default=False)
    state = models.CharField(choices=PromotionState, default=PromotionState.PLANNING)
    failure = models.TextField(blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    editors = models.ManyToManyField(User, related_name="+")  # none of whom may approve

    ticket = models.CharField(blank=True)
    window_opens = models.DateTimeField(null=True)  # both ends, or neither
    window_closes = models.DateTimeField(null=True)

    resolutions = EncryptedTextField(default="{}")  # JSON; a typed value may be a password
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, related_name="+")
    job = models.ForeignKey("Job", models.PROTECT, null=True, related_name="+")  # its latest

    approved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    approved_digest = models.CharField(blank=True)
    overrides = models.JSONField(default=dict)  # reasons, by gate
    waivers = models.JSONField(default=dict)  # reasons, by leftover
    ticked_steps = ArrayField(models.CharField(), default=list)

    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    verified = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"promotion {self.pk}"
