"""The health of what is in use, across lineages, in a fixed number of queries."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from portal.models import Access, Finding, User, VDisk, Version
from portal.queries.findings import Origin, open_findings, origins_of
from portal.queries.lookup import visible
from portal.queries.releases import booting_versions
from portal.scans.finding import GRAVEST_FIRST

TREND_POINTS = 36
SHORTEST_TREND = timedelta(days=TREND_POINTS - 1)


@dataclass(frozen=True)
class Traced:
    finding: Finding
    origin: Origin


@dataclass(frozen=True)
class Damage:
    """One finding, in every version in use that has it."""

    cases: list[Traced]

    @property
    def oldest(self) -> Traced:
        return min(self.cases, key=lambda it: it.origin.first_bad.created_at)

    @property
    def severity(self) -> str:
        return min((it.finding.severity for it in self.cases), key=GRAVEST_FIRST.index)


@dataclass(frozen=True)
class Point:
    at: datetime
    errors: int
    warnings: int


def current_vdisks(user: User) -> QuerySet[VDisk]:
    return visible(user, VDisk).filter(is_retired=False, deleted_at=None).exclude(lineage=None)


def in_use(user: User) -> QuerySet[Version]:
    """What production devices boot, and what is on its way there."""
    live = Version.objects.filter(vdisk__in=current_vdisks(user), deleted_at=None)
    is_coming = ~Q(access=Access.PRODUCTION) | Q(is_pending=True)
    return live.filter(Q(pk__in=_booting(user).values("pk")) | is_coming)


def findings_in_use(user: User, accepted: bool = False) -> QuerySet[Finding]:
    rows = Finding.objects.exclude(acceptance=None) if accepted else open_findings()
    return rows.filter(snapshot__in=in_use(user).values("snapshot"))


def one_of_each(findings: QuerySet[Finding]) -> QuerySet[Finding]:
    firsts = findings.values("identity").annotate(first=Min("pk")).values("first")
    return Finding.objects.filter(pk__in=firsts)


def traced(findings: Sequence[Finding]) -> list[Traced]:
    origins = origins_of(findings)
    return [Traced(finding, origins[finding.pk]) for finding in findings]


def damages(examples: Sequence[Finding], among: QuerySet[Finding]) -> list[Damage]:
    alike = among.filter(identity__in=[it.identity for it in examples])
    rows = alike.select_related("snapshot__version__vdisk", "acceptance").defer("snapshot__facts")
    cases = defaultdict(list)
    for case in traced(list(rows.order_by("snapshot__version__vdisk__name", "pk"))):
        cases[case.finding.identity].append(case)
    found = (Damage(alike) for alike in cases.values())
    return sorted(found, key=lambda it: (GRAVEST_FIRST.index(it.severity), it.oldest.finding.path))


def damaged_vdisks(user: User) -> list[VDisk]:
    """Those whose production devices boot a version with open errors."""
    errors = open_findings().filter(severity="error")
    damaged = _booting(user).filter(snapshot__in=errors.values("snapshot"))
    return list(VDisk.objects.filter(pk__in=damaged.values("vdisk")).order_by("name"))


def trend(user: User, lineage_id: int | None = None) -> list[Point]:
    """Open findings in each vDisk's newest production version, from the first version to now."""
    vdisks = current_vdisks(user)
    vdisks = vdisks.filter(lineage=lineage_id) if lineage_id else vdisks
    released = Version.objects.filter(vdisk__in=vdisks, access=Access.PRODUCTION)
    findings = open_findings().filter(snapshot__in=released.values("snapshot"))
    counts: dict[int | None, Counter[str]] = defaultdict(Counter)
    for snapshot, severity, count in findings.values_list("snapshot", "severity").annotate(
        Count("pk")
    ):
        counts[snapshot][severity] = count
    chains = defaultdict(list)
    captured = released.exclude(snapshot=None).order_by("created_at", "number")
    for version in captured.only("vdisk", "snapshot", "created_at", "deleted_at"):
        chains[version.vdisk_id].append(version)
    if not chains:
        return []

    def point(at: datetime) -> Point:
        total = Counter[str]()
        for chain in chains.values():
            made = chain[: bisect_right(chain, at, key=lambda it: it.created_at)]
            standing = (it for it in reversed(made) if not it.deleted_at or it.deleted_at > at)
            if newest := next(standing, None):
                total += counts[newest.snapshot_id]
        return Point(at, total["error"], total["warning"])

    # A server's clock, or its time zone, may put the newest version ahead of ours.
    end = max(timezone.now(), *(chain[-1].created_at for chain in chains.values()))
    span = max(SHORTEST_TREND, *(end - chain[0].created_at for chain in chains.values()))
    return [point(end - span * back / (TREND_POINTS - 1)) for back in range(TREND_POINTS)][::-1]


def _booting(user: User) -> QuerySet[Version]:
    return Version.objects.filter(pk__in=booting_versions(current_vdisks(user)).values("pk"))
