from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # its worker went away


class Job(models.Model):
    """The truth about a job. The queue only says that it is worth a look."""

    ACTIVE = (JobState.QUEUED, JobState.RUNNING)

    kind = models.CharField()  # a JobKind
    title = models.TextField()
    parameters = models.JSONField(default=dict)
    farm = models.ForeignKey("Farm", models.PROTECT, null=True, related_name="jobs")
    vdisk = models.ForeignKey("VDisk", models.PROTECT, null=True, related_name="jobs")
    created_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    is_background = models.BooleanField(default=False)  # gives way to what people wait for
    needs = ArrayField(models.CharField(), default=list)  # the locks that it starts with

    state = models.CharField(choices=JobState, default=JobState.QUEUED)
    attempt = models.IntegerField(default=0)  # every write by a worker checks it
    times_lost = models.IntegerField(default=0)
    step = models.TextField(blank=True)
    progress = models.FloatField(default=0)  # 0 to 1
    error = models.TextField(blank=True)
    cancel_requested = models.BooleanField(default=False)
    # What it has begun on a server. While there is any, it keeps its locks, even once ended.
    intent = models.JSONField(default=dict)

    created_at = models.DateTimeField(default=timezone.now)
    not_before = models.DateTimeField(null=True)
    published_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state"]),
            models.Index(fields=["vdisk"], condition=~models.Q(intent={}), name="jobs_with_intent"),
        ]

    def __str__(self) -> str:
        return f"job {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def is_scheduled(self) -> bool:
        """A person chose when it starts, and that time is still ahead."""
        is_waiting = self.state == JobState.QUEUED and not self.attempt
        return bool(is_waiting and self.not_before and self.not_before > timezone.now())

    @property
    def marker(self) -> str:
        """Goes in the description of a version that it creates, to know that version again."""
        return f"[pvs-portal job {self.pk}]"


class JobLock(models.Model):
    """A row, not an advisory lock: a remote script outlives its worker's connection."""

    name = models.CharField(primary_key=True)
    job = models.ForeignKey(Job, models.PROTECT, related_name="locks")

    def __str__(self) -> str:
        return self.name


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text
