"""Where a change set stands in each image of the protected environments."""

from dataclasses import dataclass

from portal.models import (
    ChangeSet,
    Job,
    JobKind,
    Presence,
    Promotion,
    PromotionState,
    Snapshot,
    User,
    VDisk,
    Version,
)
from portal.queries.lookup import visible
from portal.queries.releases import booting_versions

PLATFORM = ("os", "architecture")


@dataclass(frozen=True)
class Stand:
    vdisk: VDisk
    version: Version | None  # what its devices boot
    presence: Presence | None  # None until that version is captured and checked
    promotion: Promotion | None  # the latest that brings this change set there
    warning: str

    @property
    def snapshot(self) -> Snapshot | None:
        return self.version.snapshot if self.version else None

    @property
    def state(self) -> str:
        return self.presence.state if self.presence else Presence.State.UNKNOWN

    @property
    def reason(self) -> str:
        if self.presence:
            return self.presence.reason
        if self.version is None:
            return "It has no version in production."
        return "It is not checked yet." if self.snapshot else f"{self.version} is not captured."


def targets(user: User) -> list[VDisk]:
    current = visible(user, VDisk).filter(is_retired=False, deleted_at=None).exclude(lineage=None)
    rows = current.select_related("lineage", "environment")
    return list(rows.order_by("-environment__position", "lineage"))


def rollout(user: User, change_set: ChangeSet) -> list[Stand]:
    vdisks = [vdisk for vdisk in targets(user) if vdisk.is_protected]
    versions = booting_versions(vdisks).select_related("snapshot", "vdisk")
    booting = {version.vdisk_id: version for version in versions}
    presences = {it.snapshot_id: it for it in change_set.presences.all()}
    made = change_set.promotions.exclude(state=PromotionState.DISCARDED).order_by("pk")
    promotions = {promotion.vdisk_id: promotion for promotion in made}

    def stand(vdisk: VDisk) -> Stand:
        version = booting.get(vdisk.pk)
        snapshot = version.snapshot if version else None
        presence = presences.get(snapshot.pk) if snapshot else None
        warning = platform_warning(change_set, snapshot) if snapshot else ""
        return Stand(vdisk, version, presence, promotions.get(vdisk.pk), warning)

    return [stand(vdisk) for vdisk in vdisks]


def check_under_way(change_set: ChangeSet) -> Job | None:
    active = Job.objects.filter(kind=JobKind.CHECK_ROLLOUT, state__in=Job.ACTIVE)
    return active.filter(parameters__change_set=change_set.pk).first()


def platform_warning(change_set: ChangeSet, target: Snapshot) -> str:
    sides = [(change_set.comparison.after.facts.get(it), target.facts.get(it)) for it in PLATFORM]
    differing = [(source, there) for source, there in sides if source and there and source != there]
    if not differing:
        return ""
    made_on, runs = (" ".join(names) for names in zip(*differing, strict=True))
    return f"“{change_set}” was made on {made_on}, and this is {runs}. Test it there first."
