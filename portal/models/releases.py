from django.db import models
from django.utils import timezone

from portal.models.accounts import User
from portal.models.vdisks import Version


class Policy(models.Model):
    """The site's own rules of change control. There is at most one row."""

    requires_ticket = models.BooleanField(default=False)

    def __str__(self) -> str:
        return "the policy"

    @classmethod
    def current(cls) -> Policy:
        return cls.objects.first() or cls()


class Flag(models.Model):
    """A release to a protected environment whose diff no second person saw beforehand."""

    class Kind(models.TextChoices):
        EMERGENCY = "emergency", "as an emergency"
        CONSOLE = "console", "in the PVS console"
        UNSEEN = "unseen", "before its changes were captured"

    version = models.ForeignKey(Version, models.PROTECT, related_name="flags")
    kind = models.CharField(choices=Kind)
    reason = models.TextField(blank=True)
    released_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    raised_at = models.DateTimeField(default=timezone.now)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reviewed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.version} was released {self.get_kind_display()}"


class Waiver(models.Model):
    """A leftover that was put into a version by hand, and that an approver accepts."""

    version = models.ForeignKey(Version, models.PROTECT, related_name="waivers")
    leftover = models.CharField()
    reason = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("version", "leftover", name="one_waiver")]

    def __str__(self) -> str:
        return self.reason
