"""Which server has which version, and what about a store needs attention."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db.models import Count

from portal.models import Access, Device, Store, User, VDisk, Version
from portal.models.stores import Replication
from portal.queries.gates.gate import some_of
from portal.queries.lookup import visible, where

LONGEST_CHAIN = 5  # Citrix advises merging at five versions


@dataclass(frozen=True)
class StoreWarning:
    kind: str  # long_chain, low_space, stale_lock or old_version
    text: str
    vdisk: int | None = None


@dataclass(frozen=True)
class VersionRow:
    id: int
    number: int
    access: str
    file_name: str
    replicas: dict[str, str]


@dataclass
class VDiskRow:
    vdisk: VDisk
    versions: list[VersionRow] = field(default_factory=list)
    chain: int = 0  # files that a device reads
    booting: int | None = None

    @property
    def states(self) -> dict[str, dict[str, int]]:
        """By server, how many versions are in each state."""
        states: dict[str, Counter[str]] = defaultdict(Counter)
        for version in self.versions:
            for server, state in version.replicas.items():
                states[server][state] += 1
        return {server: dict(counts) for server, counts in states.items()}


@dataclass
class StoreView:
    store: Store
    replication: Replication
    rows: list[VDiskRow]
    warnings: list[StoreWarning] = field(default_factory=list)

    @property
    def servers(self) -> list[str]:
        return sorted({name for row in self.rows for it in row.versions for name in it.replicas})


def is_replicating(vdisk: VDisk) -> bool:
    return Replication.objects.filter(store=vdisk.store_id or 0, is_on=True).exists()


def store_views(user: User, store_id: int | None = None) -> list[StoreView]:
    """In a fixed number of queries."""
    stores = where(visible(user, Store), pk=store_id).select_related("farm")
    known = {it.store_id: it for it in Replication.objects.all()}
    views = {
        store.pk: StoreView(store, known.get(store.pk) or Replication(store=store), [])
        for store in stores.order_by("farm__name", "name")
    }
    vdisks = VDisk.objects.filter(store__in=list(views), deleted_at=None).order_by("name")
    rows = {vdisk.pk: VDiskRow(vdisk) for vdisk in vdisks}
    _add_versions(rows)
    running = defaultdict(list)
    devices = Device.objects.filter(vdisk__in=list(rows)).exclude(running_version=None)
    for vdisk, number, count in devices.values_list("vdisk", "running_version").annotate(
        Count("pk")
    ):
        running[vdisk].append((number, count))
    for row in rows.values():
        view = views[row.vdisk.store_id or 0]
        view.rows.append(row)
        view.warnings += _of_vdisk(row, view.replication, running[row.vdisk.pk])
    for view in views.values():
        view.warnings[:0] = _of_space(view)
    return list(views.values())


def _add_versions(rows: dict[int, VDiskRow]) -> None:
    live = Version.objects.filter(vdisk__in=list(rows), deleted_at=None).order_by("number")
    shown = "pk", "number", "access", "file_name", "replicas"
    flags = "is_merged_away", "is_pending", "is_override"
    overridden = set()
    for id, is_merged_away, is_pending, is_override, *fields in live.values_list(
        "vdisk", *flags, *shown
    ):
        row, version = rows[id], VersionRow(*fields)
        row.versions.append(version)
        row.chain += not is_merged_away
        if version.access == Access.PRODUCTION and not is_pending and id not in overridden:
            row.booting = version.number
        if is_override:
            overridden.add(id)


def _of_vdisk(
    row: VDiskRow, replication: Replication, running: list[tuple[int | None, int]]
) -> Iterator[StoreWarning]:
    vdisk = row.vdisk
    if row.chain > LONGEST_CHAIN:
        text = f"{vdisk} is a chain of {row.chain} files, which slows its devices. Merge it."
        yield StoreWarning("long_chain", text, vdisk.pk)
    if holders := replication.stale_locks.get(vdisk.pvs_id):
        text = (
            f"{vdisk} is locked by {some_of(holders)}, which PVS does not see running it. "
            "Make sure of that, then remove the lock in the PVS console."
        )
        yield StoreWarning("stale_lock", text, vdisk.pk)
    unreleased = {it.number for it in row.versions if it.access != Access.PRODUCTION}
    old = {
        number: count
        for number, count in running
        if number is not None
        and number not in unreleased
        and (number != row.booting or vdisk.is_retired)
    }
    if old:
        count, numbers = sum(old.values()), some_of([f"v{number}" for number in sorted(old)])
        who = "1 device still runs" if count == 1 else f"{count:,} devices still run"
        newer = "which is retired" if vdisk.is_retired else f"and a restart gives v{row.booting}"
        yield StoreWarning("old_version", f"{who} {vdisk} {numbers}, {newer}.", vdisk.pk)


def _of_space(view: StoreView) -> list[StoreWarning]:
    """A merge or a copy needs room for a whole disk."""
    needed = max((row.vdisk.size for row in view.rows), default=0) // 2**20
    store = view.store
    free = {f" on {server}": mb for server, mb in view.replication.free_mb.items()}
    if store.free_mb is not None and store.free_mb not in free.values():
        free[""] = store.free_mb  # as of the last sync
    return [
        StoreWarning(
            "low_space",
            f"{store} in {store.farm} has {mb:,} MB free{place}, less than its largest vDisk "
            f"({needed:,} MB). Make room.",
        )
        for place, mb in free.items()
        if mb < needed
    ]
