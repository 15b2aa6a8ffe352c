"""Notice what happened to a vDisk's versions, and who did it.

A job that changes a version only says beforehand what it intends. The record is made here, from
what PVS reports, so it is the same whether or not that job lived to see the reply.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from portal.actions import consequences
from portal.actions.audit import CONSOLE, record
from portal.actions.captures import capture_in_background
from portal.actions.checks import spell_overrides
from portal.actions.planning import replan_stale
from portal.models import Access, Job, VDisk, Version

MIRRORED = (
    "created_at",
    "access",
    "is_override",
    "is_merge",
    "is_pending",
    "description",
    "file_name",
    "device_count",
    "can",
    "replicas",
)


def creation(job: Job) -> str:
    return f"create {job.marker}"


def access_change(version: Version, access: str) -> str:
    return f"set {version.pk} to {access}"


def deletion(version: Version) -> str:
    return f"delete {version.pk}"


def override_change(version: Version | None) -> str:
    return f"override with {version.pk if version else 'none'}"


def mirror_versions(vdisk: VDisk, reports: Sequence[Mapping[str, Any]], quietly: bool) -> None:
    witness = _Witness(vdisk, quietly)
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
        version = known.get(key) or Version(
            vdisk=vdisk, number=key[0], created=key[1], parent=parent
        )
        _mirror(version, {**report, "can": sorted(report["can"])}, witness)
        parent, override = version, version if version.is_override else override
    if override != old_override:
        witness.saw_override(override)
    if witness.saw_any:
        replan_stale(vdisk)


def _mirror(version: Version, report: Mapping[str, Any], witness: _Witness) -> None:
    is_new, old_access = version.pk is None, version.access
    if not (is_new or version.deleted_at) and all(
        getattr(version, name) == report[name] for name in MIRRORED
    ):
        return
    for name in MIRRORED:
        setattr(version, name, report[name])
    version.deleted_at = None
    if version.device_count and not version.booted_at:
        version.booted_at = timezone.now()
    if version.access == Access.MAINTENANCE:
        version.snapshot_is_final = False
    version.save()
    if is_new:
        witness.saw_creation(version)
    elif version.access != old_access:
        witness.saw_access_change(version, old_access)


class _Witness:
    def __init__(self, vdisk: VDisk, quietly: bool) -> None:
        self.vdisk, self.quietly, self.saw_any = vdisk, quietly, False
        at_work = vdisk.jobs.exclude(intent={})
        self.causes: dict[str, Job] = {job.intent.get("change", ""): job for job in at_work}

    def saw_creation(self, version: Version) -> None:
        job = next((job for job in self.causes.values() if job.marker in version.description), None)
        if job:
            version.created_by, version.promotion_id = (
                job.created_by,
                job.parameters.get("promotion"),
            )
            version.save()
        else:
            capture_in_background(version)
        self._record(job, "version.created", f"Created {version}, in {version.access}", version)
        if not self.quietly:
            consequences.of_creation(version, job)

    def saw_access_change(self, version: Version, old_access: str) -> None:
        job = self.causes.get(access_change(version, version.access))
        if job and version.snapshot_id:  # a release job has just captured it
            version.snapshot_is_final = True
            version.save()
        capture_in_background(version)
        is_raised = Access.values.index(version.access) > Access.values.index(old_access)
        verb = "released" if is_raised else "reverted"
        overrides = spell_overrides(job.parameters["overrides"]) if job else ""
        summary = f"{verb.capitalize()} {version} to {version.access}{overrides}"
        self._record(job, f"version.{verb}", summary, version)
        consequences.of_access_change(version, job)

    def saw_deletion(self, version: Version) -> None:
        version.deleted_at, version.is_override = timezone.now(), False
        version.save()
        job = self.causes.get(deletion(version))
        self._record(job, "version.deleted", f"Deleted {version}", version)
        consequences.of_deletion(version)

    def saw_override(self, version: Version | None) -> None:
        job = self.causes.get(override_change(version))
        consequences.of_override(self.vdisk, version)
        if version is None:
            self._record(
                job, "vdisk.override_cleared", f"Cleared the override of {self.vdisk}", None
            )
            return
        summary = f"Rolled {self.vdisk} back to v{version.number}"
        self._record(job, "vdisk.rolled_back", summary, None)

    def _record(self, job: Job | None, action: str, summary: str, version: Version | None) -> None:
        self.saw_any = True
        if self.quietly:
            return
        promotion_id = version.promotion_id if version else None
        record(
            job.created_by if job else CONSOLE,
            action,
            summary,
            self.vdisk.lineage_id,
            version=version.pk if version else None,
            promotion=promotion_id or (job.parameters.get("promotion") if job else None),
            job=job.pk if job else None,
        )
