"""Copies of versions, and what the portal knows of stores beyond a sync."""

from django.db import models


class Copy(models.Model):
    """A version's way into a new vDisk: for a copy promotion, or else for a branch."""

    promotion = models.OneToOneField("Promotion", models.PROTECT, null=True, related_name="copy")
    source = models.ForeignKey("Snapshot", models.PROTECT, related_name="+")
    store = models.CharField()  # by name, as a store's row goes when PVS drops it
    name = models.CharField()
    settings = models.JSONField(default=dict)  # what the vDisk gets, under PVS's names
    server = models.ForeignKey("Server", models.SET_NULL, null=True, related_name="+")  # copies
    vdisk = models.OneToOneField("VDisk", models.PROTECT, null=True, related_name="origin")

    # The rest is for a promotion, whose own vDisk is the one that the copy replaces.
    texts_job = models.ForeignKey("Job", models.PROTECT, null=True, related_name="+")
    # From the source to what the replaced vDisk boots, as of the latest plan.
    comparison = models.ForeignKey("Comparison", models.PROTECT, null=True, related_name="+")
    evened = models.JSONField(default=list)  # ids of its changes that rewriting does away with
    pilot = models.ForeignKey("Device", models.SET_NULL, null=True, related_name="+")
    # By PVS's id of each device that was moved to the copy: the ids of its vDisks until then.
    assignments = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "copies"

    def __str__(self) -> str:
        return self.name


class Replication(models.Model):
    store = models.OneToOneField("Store", models.CASCADE, related_name="replication")
    is_on = models.BooleanField(default=False)  # the portal may copy files between its servers
    checked_at = models.DateTimeField(null=True)
    free_mb = models.JSONField(default=dict)  # by server name
    stale_locks = models.JSONField(default=dict)  # names of devices, by PVS's id of the vDisk

    def __str__(self) -> str:
        return str(self.store)
