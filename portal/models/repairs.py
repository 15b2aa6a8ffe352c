from django.db import models
from django.utils import timezone

from portal.models.accounts import User
from portal.models.promotions import Promotion
from portal.models.snapshots import Snapshot
from portal.models.vdisks import VDisk, Version


class DonorSearch(models.Model):
    """The ways to repair one finding in one vDisk. It copies the finding, which a scan may drop."""

    vdisk = models.ForeignKey(VDisk, models.PROTECT, related_name="+")
    kind = models.CharField()
    path = models.TextField()
    message = models.TextField()
    identity = models.CharField()
    # An open version, which is captured and then deleted so that its parent can be repaired.
    discards = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    target = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")
    is_needed = models.BooleanField(default=True)  # False if the target is free of the finding
    job = models.ForeignKey("Job", models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.kind} at {self.path}"


class Relation(models.TextChoices):
    """Of a donor to the target, the closest first."""

    EARLIER = "earlier", "Earlier version"
    ENVIRONMENT = "environment", "Other environment"
    SIBLING = "sibling", "Sibling lineage"
    NONE = "none", "No donor"


class Donor(models.Model):
    """One way to repair. A search's rows are stored best first."""

    search = models.ForeignKey(DonorSearch, models.CASCADE, related_name="donors")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")
    relation = models.CharField(choices=Relation)
    extent = models.CharField()  # a portal.plans.repair.restoring.Extent
    effects = models.JSONField()  # as portal.plans.repair.effects.summary gives them
    leftover_count = models.IntegerField()
    refusal = models.TextField(blank=True)

    def __str__(self) -> str:
        return str(self.snapshot or "no donor")


class Repair(models.Model):
    """What a promotion of kind repair is planned from."""

    promotion = models.OneToOneField(Promotion, models.CASCADE, related_name="repair")
    donor = models.ForeignKey(Donor, models.PROTECT, related_name="repairs")

    def __str__(self) -> str:
        return str(self.promotion)

    @property
    def is_cured(self) -> bool:
        verified, identity = self.promotion.verified, self.donor.search.identity
        return verified is not None and not verified.findings.filter(identity=identity).exists()

    @property
    def awaits_deep_scan(self) -> bool:
        """Only Windows saw the damage, and it has not been asked about the repaired version."""
        verified, search = self.promotion.verified, self.donor.search
        if verified is None or verified.loaded_at or search.target is None:
            return False
        return search.target.findings.filter(identity=search.identity, source="windows").exists()
