from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from portal.services import words
from portal.services.coverage import Machine
from portal.services.facts import SERVICES, Account, Facts, Permissions
from portal.services.rights import Wish


class ServiceReading(models.Model):
    """The latest that a server has told of its services."""

    server = models.OneToOneField("Server", models.CASCADE, related_name="service_reading")
    facts = models.JSONField(null=True)
    facts_at_boot = models.JSONField(null=True)
    expected = models.JSONField(null=True)  # the permissions first read, set here, or accepted
    drift = ArrayField(models.TextField(), default=list)  # how the permissions differ from those
    read_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)  # of the latest try

    def __str__(self) -> str:
        return f"the services of {self.server}"

    def machine(self) -> Machine | None:
        if not self.facts:
            return None
        now, at_boot = map(Facts.model_validate, (self.facts, self.facts_at_boot))
        return Machine(self.server.name, now, at_boot)


class RightsChange(models.Model):
    """A grant or a revocation across one site."""

    farm = models.ForeignKey("Farm", models.CASCADE, related_name="rights_changes")
    site = models.CharField()
    action = models.CharField()  # grant or revoke
    account = models.CharField()  # as it was typed
    rights = ArrayField(models.CharField())
    services = ArrayField(models.CharField())
    job = models.ForeignKey("Job", models.PROTECT, null=True, related_name="+")  # the latest
    created_by = models.ForeignKey("User", models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    applied_at = models.DateTimeField(null=True)  # when that was first asked for
    undone_at = models.DateTimeField(null=True)  # likewise

    class Meta:
        verbose_name = "change of service rights"

    def __str__(self) -> str:
        services = " and ".join(SERVICES[name] for name in self.services)
        return (
            f"{self.action} {', '.join(self.rights)} on the {services} "
            f"{'to' if self.action == 'grant' else 'from'} {self.account} in {self.site}"
        )

    def wish(self, account: Account) -> Wish:
        return Wish(self.action == "grant", account, self.rights, self.services)

    @property
    def rows(self) -> list[ServerChange]:
        return list(self.servers.all())

    @property
    def is_working(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def state(self) -> str:
        steps: list[tuple[datetime | None, str, str, list[ServerChange]]] = [
            (self.undone_at, "undoing", "undone", self.to_undo()),
            (self.applied_at, "applying", "applied", self.to_apply()),
        ]
        for asked_at, during, after, left in steps:
            if asked_at:
                return during if self.is_working else "incomplete" if left else after
        if self.is_working:
            return "previewing"
        return "previewed" if any(row.after for row in self.rows) else "failed"

    def to_apply(self) -> list[ServerChange]:
        done = (Outcome.CHANGED, Outcome.UNCHANGED)
        return [row for row in self.rows if row.outcome not in done]

    def to_undo(self) -> list[ServerChange]:
        return [row for row in self.rows if row.is_begun and row.outcome != Outcome.UNDONE]


class Outcome(models.TextChoices):
    WAITING = "waiting"
    PLANNED = "planned"
    UNCHANGED = "unchanged"  # it already was as asked
    CHANGED = "changed"
    UNDONE = "undone"
    FAILED = "failed"


class ServerChange(models.Model):
    """One server's part of a change."""

    change = models.ForeignKey(RightsChange, models.CASCADE, related_name="servers")
    server = models.ForeignKey("Server", models.CASCADE, related_name="+")
    outcome = models.CharField(choices=Outcome, default=Outcome.WAITING)
    error = models.TextField(blank=True)
    before = models.JSONField(null=True)  # permissions, which an undo puts back
    after = models.JSONField(null=True)
    notes = ArrayField(models.TextField(), default=list)
    is_begun = models.BooleanField(default=False)  # a write was sent, whatever came of it

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.change} on {self.server}"

    def ends(self) -> tuple[Permissions, Permissions]:
        return Permissions.model_validate(self.before), Permissions.model_validate(self.after)

    @property
    def differences(self) -> list[str]:
        return words.differences(*self.ends()) if self.after else []
