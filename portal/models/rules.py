from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from portal.changes.site_rules import Rule, RuleKind


class SiteRule(models.Model):
    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(choices=[(kind.value, kind.value) for kind in RuleKind])
    patterns = ArrayField(models.TextField())
    instruction = models.TextField(max_length=1000, blank=True)
    saved_by = models.ForeignKey("User", models.PROTECT, related_name="+")
    saved_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def rule(self) -> Rule:
        return Rule(self.name, RuleKind(self.kind), tuple(self.patterns), self.instruction)
