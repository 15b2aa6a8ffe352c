"""Notice what happened to a vDisk's versions, and who did it.

A job that changes a version only says beforehand what it intends. The record is made here, from
what PVS reports, so it is the same whether or not that job lived to see the reply.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from django.utils import timezone

from portal.actions import consequences
from portal.actions.audit import CONSOLE, record
from portal.actions.captures import capture_in_background
from portal.actions.checks import spell_overrides
from portal.actions.planning import replan_stale
from portal.models import Access, Job, User, VDisk, Version

Report = Mapping[str, Any]
AUTOMATIC = "(PVS)"
MIRRORED = (
    "created_at",
    "access",
    "is_override",
    "is_merge",
    "is_merging",
    "is_merged_away",
    "is_pending",
    "description",
    "file_name",
    "written_at",
    "device_count",
    "can",
    "replicas",
)
VDISK_REMOVAL = "remove the vDisk"


def creation(job: Job) -> str:
    return f"create {job.marker}"


def access_change(version: Version, access: str) -> str:
    return f"set {version.pk} to {access}"


def deletion(version: Version) -> str:
    return f"delete {version.pk}"


def merging(vdisk: VDisk) -> str:
    return f"merge {vdisk.pk}"


def description_change(version: Version) -> str:
    return f"describe {version.pk}"


def override_change(version: Version | None) -> str:
    return f"override with {version.pk if version else 'none'}"


def mirror_versions(
    vdisk: VDisk, reports: Sequence[Report], audit: Sequence[Report], quietly: bool
) -> None:
    """`audit` is the latest of PVS's own audit trail for the vDisk."""
    unused = [it for it in audit if not vdisk.audited_until or it["at"] > vdisk.audited_until]
    witness = _Witness(vdisk, unused, quietly)
    known = {(version.number, version.created): version for version in vdisk.versions.all()}
    live = [version for version in known.values() if not version.deleted_at]
    old_override = next((version for version in live if version.is_override), None)
    reported = {(report["number"], report["created"]) for report in reports}
    for version in live:
        if (version.number, version.created) not in reported:
            witness.saw_deletion(version)

    parent = override = None
    for report in reports:
        key = (report["number"], report["created"])
        if key not in known and witness.awaits_marker(report):
            continue
        version = known.get(key) or Version(
            vdisk=vdisk, number=key[0], created=key[1], parent=parent
        )
        # While the server with the newest copy is away, the file only seems older.
        written_at = max(filter(None, [version.written_at, report["written_at"]]), default=None)
        changes = {"can": sorted(report["can"]), "written_at": written_at}
        _mirror(version, {**report, **changes}, witness)
        parent, override = version, version if version.is_override else override
    if override != old_override:
        witness.saw_override(override)
    if witness.saw_any:
        replan_stale(vdisk)
        if unused:
            vdisk.audited_until = max(entry["at"] for entry in unused)
            vdisk.save(update_fields=["audited_until"])


def _mirror(version: Version, report: Report, witness: _Witness) -> None:
    is_new, old = version.pk is None, copy(version)
    if not (is_new or version.deleted_at) and all(
        getattr(version, name) == report[name] for name in MIRRORED
    ):
        return
    for name in MIRRORED:
        setattr(version, name, report[name])
    version.deleted_at = None
    if version.device_count and not version.booted_at:
        version.booted_at = timezone.now()
    has_run = version.is_tested or version.device_count > 0
    version.is_tested = has_run and version.access != Access.MAINTENANCE
    if version.access == Access.MAINTENANCE:
        version.snapshot_is_final = False
    version.save()
    if is_new:
        witness.saw_creation(version)
    elif old.is_merging and not version.is_merging:
        witness.saw_merge_end(version)
    elif version.access != old.access:
        witness.saw_access_change(version, old.access)
    elif version.snapshot_is_final and old.written_at and version.written_at != old.written_at:
        witness.saw_rewrite(version)
    elif version.description != old.description:
        witness.saw_description(version)


class _Witness:
    def __init__(self, vdisk: VDisk, audit: Sequence[Report], quietly: bool) -> None:
        self.vdisk, self.audit, self.quietly, self.saw_any = vdisk, audit, quietly, False
        at_work = vdisk.jobs.exclude(intent={})
        self.causes: dict[str, Job] = {job.intent.get("change", ""): job for job in at_work}

    def awaits_marker(self, report: Report) -> bool:
        """A job may have just created this version, and be about to describe it."""
        is_creating = any(change == creation(job) for change, job in self.causes.items())
        return is_creating and report["access"] == Access.MAINTENANCE and not report["description"]

    def saw_creation(self, version: Version) -> None:
        job = next((job for job in self.causes.values() if job.marker in version.description), None)
        if version.is_merge:
            job = self.causes.get(merging(self.vdisk))
        if job:
            version.created_by, version.promotion_id = (
                job.created_by,
                job.parameters.get("promotion"),
            )
            version.save()
        if not job or version.is_merge:
            capture_in_background(version)
        how = "by a merge" if version.is_merge else f"in {version.access}"
        actor = self._actor(job, "merge" if version.is_merge else "create")
        if version.is_merge and not job and self.causes and not self._users("merge"):
            actor, how = AUTOMATIC, "by an automatic merge"  # which ends a release
        self._record(actor, job, "version.created", f"Created {version}, {how}", version)
        if not self.quietly:
            consequences.of_creation(version, job)

    def saw_merge_end(self, version: Version) -> None:
        job = self.causes.get(merging(self.vdisk))
        capture_in_background(version)
        summary = f"The merge into {version} ended, in {version.access}"
        self._record(self._actor(job, "merge"), job, "version.merged", summary, version)
        consequences.of_creation(version, job)

    def saw_access_change(self, version: Version, old_access: str) -> None:
        job = self.causes.get(access_change(version, version.access))
        is_raised = Access.values.index(version.access) > Access.values.index(old_access)
        if job and is_raised and version.snapshot_id:  # a release job has just captured it
            version.snapshot_is_final = True
        elif job and version.access == Access.MAINTENANCE:
            version.reopened_by = job.created_by
        elif not job and self._users("revert") and self._users("release"):
            version.snapshot_is_final = False  # it may have been in maintenance meanwhile
        version.save()
        capture_in_background(version)
        verb = "released" if is_raised else "reverted"
        overrides = spell_overrides(job.parameters.get("overrides", {})) if job else ""
        summary = f"{verb.capitalize()} {version} to {version.access}{overrides}"
        actor = self._actor(job, "release" if is_raised else "revert")
        self._record(actor, job, f"version.{verb}", summary, version)
        consequences.of_access_change(version, job)

    def saw_rewrite(self, version: Version) -> None:
        """Between two syncs, a version can be reverted, written and released again."""
        version.snapshot_is_final = False
        version.save()
        capture_in_background(version)
        if self._users("revert") and self._users("release"):
            summary = f"Reverted {version}, and released it again to {version.access}"
            self._record(self._actor(None, "release"), None, "version.released", summary, version)
            consequences.of_access_change(version, None)

    def saw_description(self, version: Version) -> None:
        job = self.causes.get(description_change(version))
        if job or not self.causes:  # other jobs describe their own versions in passing
            summary = f"Described {version}: {version.description}"
            self._record(self._actor(job, ""), job, "version.described", summary, version)

    def saw_deletion(self, version: Version) -> None:
        version.deleted_at, version.is_override = timezone.now(), False
        version.save()
        job = self.causes.get(merging(self.vdisk) if version.is_merging else deletion(version))
        job = job or self.causes.get(VDISK_REMOVAL)
        actor = self._actor(job, "delete")
        self._record(actor, job, "version.deleted", f"Deleted {version}", version)
        consequences.of_deletion(version)

    def saw_override(self, version: Version | None) -> None:
        job = self.causes.get(override_change(version))
        actor = self._actor(job, "override")
        consequences.of_override(self.vdisk, version)
        if version is None:
            action, summary = "override_cleared", f"Cleared the override of {self.vdisk}"
        elif version == self.vdisk.top_released():
            action, summary = "overridden", f"Held {self.vdisk} at v{version.number}"
        else:
            action, summary = "rolled_back", f"Rolled {self.vdisk} back to v{version.number}"
        self._record(actor, job, f"vdisk.{action}", summary, None)

    def _users(self, action: str) -> list[str]:
        return sorted({entry["user"] for entry in self.audit if entry["action"] == action})

    def _actor(self, job: Job | None, action: str) -> User | str | None:
        """PVS's entries name no version, so two people who did the same are both named."""
        return job.created_by if job else f"{' or '.join(self._users(action))} {CONSOLE}".strip()

    def _record(
        self,
        actor: User | str | None,
        job: Job | None,
        action: str,
        summary: str,
        version: Version | None,
    ) -> None:
        self.saw_any = True
        if self.quietly:
            return
        promotion_id = version.promotion_id if version else None
        record(
            actor,
            action,
            summary,
            self.vdisk.lineage_id,
            version=version.pk if version else None,
            promotion=promotion_id or (job.parameters.get("promotion") if job else None),
            job=job.pk if job else None,
        )
