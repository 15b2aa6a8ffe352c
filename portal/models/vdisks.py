from django.contrib.postgres.fields import ArrayField
from django.db import models


class Access(models.TextChoices):
    """In rising order."""

    MAINTENANCE = "maintenance"
    TEST = "test"
    PRODUCTION = "production"


class VDisk(models.Model):
    farm = models.ForeignKey("Farm", models.PROTECT, related_name="vdisks")
    store = models.ForeignKey("Store", models.SET_NULL, null=True, related_name="vdisks")
    pvs_id = models.CharField()
    name = models.CharField()
    site = models.CharField()
    description = models.TextField()
    size = models.BigIntegerField()
    is_private = models.BooleanField()
    read_at = models.DateTimeField()  # when the read that it mirrors began
    audited_until = models.DateTimeField(null=True)  # the last entry used of PVS's audit trail
    deleted_at = models.DateTimeField(null=True)

    lineage = models.ForeignKey("Lineage", models.PROTECT, null=True, related_name="vdisks")
    environment = models.ForeignKey("Environment", models.PROTECT, null=True, related_name="vdisks")
    is_retired = models.BooleanField(default=False)

    class Meta:
        verbose_name = "vDisk"
        constraints = [
            models.UniqueConstraint("farm", "pvs_id", name="one_vdisk_per_id"),
            models.UniqueConstraint(
                "lineage",
                "environment",
                condition=models.Q(is_retired=False),
                name="one_current_vdisk_per_environment",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def lock(self) -> str:
        return f"vdisk:{self.pk}"

    @property
    def is_protected(self) -> bool:
        """A vDisk in no environment might be anything, so it is treated as prod."""
        return self.environment is None or self.environment.is_protected

    def live_versions(self) -> models.QuerySet[Version]:
        return self.versions.filter(deleted_at=None).order_by("number")

    def top_released(self) -> Version | None:
        """What the next version is built on, even if it is pending or an override stands."""
        return self.live_versions().filter(access=Access.PRODUCTION).last()

    def booting(self) -> Version | None:
        """What production devices boot at their next start."""
        due = self.live_versions().filter(access=Access.PRODUCTION, is_pending=False)
        return self.override() or due.last()

    def override(self) -> Version | None:
        return self.live_versions().filter(is_override=True).first()


class Version(models.Model):
    """PVS reuses numbers, so the creation time is part of its identity. It outlives deletion."""

    vdisk = models.ForeignKey(VDisk, models.PROTECT, related_name="versions")
    number = models.IntegerField()
    created = models.CharField()  # as PVS spells it
    created_at = models.DateTimeField()
    access = models.CharField(choices=Access)
    is_override = models.BooleanField()
    is_merge = models.BooleanField()
    is_merging = models.BooleanField(default=False)
    is_merged_away = models.BooleanField(default=False)  # a merge has replaced it
    is_pending = models.BooleanField()
    description = models.TextField()
    file_name = models.CharField()
    written_at = models.DateTimeField(null=True)  # its file's time, as PVS's inventory has it
    device_count = models.IntegerField()
    can = ArrayField(models.CharField())
    replicas = models.JSONField()  # by server name: current, missing, stale or unreachable
    deleted_at = models.DateTimeField(null=True)

    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    created_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    reopened_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    promotion = models.ForeignKey("Promotion", models.PROTECT, null=True, related_name="+")
    is_rolled_back = models.BooleanField(default=False)  # it stays so once the override is gone
    booted_at = models.DateTimeField(null=True)  # when sync first saw a device run it
    is_tested = models.BooleanField(default=False)  # one ran it since it could last be written
    snapshot = models.ForeignKey("Snapshot", models.PROTECT, null=True, related_name="+")
    # False while the version may have been written since its latest snapshot.
    snapshot_is_final = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "vdisk", "number", condition=models.Q(deleted_at=None), name="one_live_version"
            )
        ]

    def __str__(self) -> str:
        return f"{self.vdisk} v{self.number}"

    @property
    def stage(self) -> str:
        return (
            "merging" if self.is_merging else "merged away" if self.is_merged_away else self.access
        )

    @property
    def lagging_servers(self) -> list[str]:
        return sorted(server for server, state in self.replicas.items() if state != "current")

    @property
    def is_replicated(self) -> bool:
        return bool(self.replicas) and not self.lagging_servers
