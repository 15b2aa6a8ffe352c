"""The whole site at a glance, in a fixed number of queries."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Count, Q

from portal.models import (
    Access,
    Comparison,
    Device,
    Environment,
    Farm,
    Flag,
    Job,
    JobKind,
    Lineage,
    Promotion,
    PromotionState,
    User,
    VDisk,
    Version,
)
from portal.queries.changes import since_parent
from portal.queries.findings import open_findings
from portal.queries.lookup import visible
from portal.queries.releases import booting_versions


@dataclass
class VersionView:
    version: Version
    findings: dict[str, int] = field(default_factory=dict)  # open ones, by severity
    comparison: Comparison | None = None  # with its parent


@dataclass
class Cell:
    """A lineage in one environment."""

    vdisk: VDisk
    booting: VersionView | None  # what production devices start from
    open: list[Version]
    devices: int
    running: int
    waiting: Comparison | None  # its newest version's changes, unless they were promoted


def describe_versions(versions: list[Version]) -> list[VersionView]:
    counts: dict[int | None, dict[str, int]] = defaultdict(dict)
    findings = open_findings().filter(snapshot__in=[version.snapshot_id for version in versions])
    for snapshot, severity, count in findings.values_list("snapshot", "severity").annotate(
        Count("pk")
    ):
        counts[snapshot][severity] = count
    comparisons = since_parent(versions)
    return [VersionView(it, counts[it.snapshot_id], comparisons.get(it.pk)) for it in versions]


def site_table(user: User) -> tuple[list[Environment], list[tuple[Lineage, list[Cell | None]]]]:
    environments = list(Environment.objects.all())
    vdisks = visible(user, VDisk).filter(is_retired=False, deleted_at=None).exclude(lineage=None)
    cells = {
        (cell.vdisk.lineage_id, cell.vdisk.environment_id): cell
        for cell in _cells(list(vdisks.select_related("farm", "environment")))
    }
    return environments, [
        (lineage, [cells.get((lineage.pk, environment.pk)) for environment in environments])
        for lineage in visible(user, Lineage).order_by("pk")
    ]


def _cells(vdisks: list[VDisk]) -> list[Cell]:
    live = Version.objects.filter(vdisk__in=vdisks, deleted_at=None)
    released = live.filter(Q(is_pending=False) | Q(is_override=True), access=Access.PRODUCTION)
    views = describe_versions(list(booting_versions(vdisks).select_related("snapshot", "parent")))
    view_of = {view.version.vdisk_id: view for view in views}
    unreleased = defaultdict(list)
    for version in live.exclude(pk__in=released).order_by("number"):
        unreleased[version.vdisk_id].append(version)
    devices = Device.objects.values_list("vdisk").annotate(Count("pk"), Count("running_version"))
    device_counts = {vdisk: counts for vdisk, *counts in devices}
    promoted = set(
        Promotion.objects.filter(state=PromotionState.RELEASED).values_list(
            "change_sets__comparison__after", flat=True
        )
    )

    def cell(vdisk: VDisk) -> Cell:
        view, (assigned, running) = view_of.get(vdisk.pk), device_counts.get(vdisk.pk, (0, 0))
        latest = view.comparison if view and not vdisk.is_protected else None
        is_waiting = latest and latest.counts.get("carry") and latest.after_id not in promoted
        waiting = latest if is_waiting else None
        return Cell(vdisk, view, unreleased[vdisk.pk], assigned, running, waiting)

    return [cell(vdisk) for vdisk in vdisks]


def needs_attention(user: User) -> dict[str, object]:
    overrides = visible(user, Version).filter(is_override=True, deleted_at=None)
    clean_ups = visible(user, Job).filter(kind=JobKind.CLEAN_UP, state__in=Job.ACTIVE)
    promotions = visible(user, Promotion).filter(state__in=Promotion.OPEN)
    flags = visible(user, Flag).filter(reviewed_at=None).order_by("kind", "pk")
    return {
        "flags": flags.select_related("version__vdisk"),
        "overrides": overrides.select_related("vdisk"),
        "unreachable": visible(user, Farm).exclude(sync_error=""),
        "clean_ups": clean_ups.select_related("farm"),
        "promotions": promotions.select_related("vdisk", "created_by").order_by("-pk"),
    }


def history_progress(user: User) -> dict[str, int] | None:
    """How far the background captures are, while there are any."""
    waiting = (
        visible(user, Job)
        .filter(kind=JobKind.CAPTURE, is_background=True, state__in=Job.ACTIVE)
        .count()
    )
    if not waiting:
        return None
    done = visible(user, Version).exclude(snapshot=None).count()
    return {"done": done, "total": done + waiting}
