"""Which findings are open, when each came in, and where it went."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from django.db.models import F, QuerySet

from portal.models import Finding, Snapshot, Version


def open_findings() -> QuerySet[Finding]:
    """Errors and warnings that nobody has accepted, in any snapshot."""
    return Finding.objects.filter(acceptance=None).exclude(severity="note")


def open_errors(snapshot: Snapshot) -> QuerySet[Finding]:
    return open_findings().filter(snapshot=snapshot, severity="error")


def captured_ancestor(version: Version) -> Version | None:
    """The nearest that has a snapshot."""
    ancestors = Version.objects.select_related("snapshot", "vdisk")
    ancestor = ancestors.filter(children=version).first()
    while ancestor and not ancestor.snapshot:
        ancestor = ancestors.filter(pk=ancestor.parent_id or 0).first()
    return ancestor


@dataclass(frozen=True)
class Heir:
    """A vDisk that has had the damage."""

    first: Version
    last: Version
    finding_id: int  # in `last`
    is_current: bool  # no later version of the vDisk is known to be free of it


@dataclass(frozen=True)
class Origin:
    first_bad: Version
    last_good: Version | None  # None if the damage is as old as what is known
    unknown: list[Version]  # between the two, oldest first: never scanned, or not deeply enough
    is_new: bool  # it came in with the finding's own version
    find_heirs: Callable[[], list[Heir]]  # put off, as a list of findings shows none

    @cached_property
    def heirs(self) -> list[Heir]:
        """The other vDisks that have had it from `first_bad`."""
        return self.find_heirs()


def origin_of(finding: Finding) -> Origin:
    return origins_of([finding])[finding.pk]


def origins_of(findings: Sequence[Finding]) -> dict[int, Origin]:
    """By finding id, in four queries however many there are."""
    if not findings:
        return {}
    history = History(finding.identity for finding in findings)
    owners = Snapshot.objects.filter(pk__in={finding.snapshot_id for finding in findings})
    version_of = dict(owners.values_list("pk", "version"))
    return {it.pk: history.origin(it, version_of[it.snapshot_id]) for it in findings}


class History:
    """The graph of all versions, and which of them have findings of some identities."""

    def __init__(self, identities: Iterable[str]) -> None:
        versions = (
            Version.objects.defer("can", "replicas")
            .prefetch_related("vdisk")
            .annotate(
                scan=F("snapshot__scanned_at"),
                hashes=F("snapshot__hashed_at"),
                windows=F("snapshot__loaded_at"),
            )
        )
        self._versions: dict[int, Version] = {it.pk: it for it in versions.order_by("pk")}
        rows = Finding.objects.filter(identity__in=set(identities))
        self._found = {
            (snapshot, identity): id
            for snapshot, identity, id in rows.values_list("snapshot", "identity", "pk")
        }

    def origin(self, finding: Finding, version_id: int) -> Origin:
        own = first_bad = self._versions[version_id]
        last_good, unknown = None, list[Version]()
        for version in self._ancestors(own):
            if self._has(version, finding):
                first_bad, unknown = version, []
            elif self._was_checked(version, finding):
                last_good = version
                break
            else:
                unknown.insert(0, version)
        heirs = partial(self._heirs, first_bad, finding, own.vdisk_id)
        is_new = first_bad == own and last_good is not None and not unknown
        return Origin(first_bad, last_good, unknown, is_new, heirs)

    def run_from(self, start: Version, finding: Finding) -> Iterator[Version]:
        """`start` and its descendants, parents first, down to those known to be free of it."""
        pending = [self._versions[start.pk]]
        while pending:
            version = pending.pop()
            yield version
            pending += [it for it in self._children[version.pk] if not self._is_free(it, finding)]

    def _heirs(self, first_bad: Version, finding: Finding, but_vdisk: int) -> list[Heir]:
        by_vdisk = defaultdict(list)
        for version in self.run_from(first_bad, finding):
            if version.vdisk_id != but_vdisk and self._has(version, finding):
                by_vdisk[version.vdisk_id].append(version)
        return [self._heir(versions, finding) for versions in by_vdisk.values()]

    def _heir(self, versions: list[Version], finding: Finding) -> Heir:
        last = max(versions, key=lambda it: (not it.deleted_at, it.number))
        is_cured = any(
            self._is_free(child, finding) and not child.deleted_at
            for version in self.run_from(last, finding)
            for child in self._children[version.pk]
            if child.vdisk_id == last.vdisk_id
        )
        finding_id = self._found[last.snapshot_id or 0, finding.identity]
        return Heir(versions[0], last, finding_id, not (is_cured or last.deleted_at))

    @cached_property
    def _children(self) -> dict[int | None, list[Version]]:
        children = defaultdict(list)
        for version in self._versions.values():
            children[version.parent_id].append(version)
        return children

    def _ancestors(self, version: Version) -> Iterator[Version]:
        while version.parent_id:
            version = self._versions[version.parent_id]
            yield version

    def _has(self, version: Version, finding: Finding) -> bool:
        return (version.snapshot_id, finding.identity) in self._found

    def _was_checked(self, version: Version, finding: Finding) -> bool:
        return getattr(version, finding.source) is not None

    def _is_free(self, version: Version, finding: Finding) -> bool:
        return self._was_checked(version, finding) and not self._has(version, finding)
