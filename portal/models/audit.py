import hashlib
import json
from datetime import UTC

import pgtrigger
from django.db import models


class AuditEvent(models.Model):
    """One link of a hash chain. Names are frozen in it, so that it outlives what it names."""

    id = models.BigIntegerField(primary_key=True)  # 1, 2, 3, ... without gaps
    at = models.DateTimeField()
    actor = models.CharField()
    action = models.CharField()  # such as promotion.approved
    summary = models.TextField()
    lineage = models.ForeignKey("Lineage", models.PROTECT, null=True, related_name="events")
    refs = models.JSONField()  # ids and digests of what it concerns, never values from images
    hash = models.CharField()

    class Meta:
        triggers = [
            pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete),
            pgtrigger.Trigger(
                name="no_truncate",
                when=pgtrigger.Before,
                operation=pgtrigger.Truncate,
                level=pgtrigger.Statement,
                func="RAISE EXCEPTION 'The audit trail cannot be truncated';",
            ),
        ]

    def __str__(self) -> str:
        return self.summary

    def hash_after(self, previous_hash: str) -> str:
        at = self.at.astimezone(UTC).isoformat(timespec="microseconds")
        fields = [self.id, at, self.actor, self.action, self.summary, self.lineage_id, self.refs]
        text = json.dumps([previous_hash, *fields], sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()
