from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from portal.models import Access, Comparison, Device, HandOver, Job, JobKind, VDisk, Version
from portal.queries.changes import since_parent
from portal.queries.copies import is_unrewritten
from portal.queries.findings import open_errors


def hand_over_of(version: Version) -> HandOver | None:
    return HandOver.objects.filter(snapshot=version.snapshot_id).first()


def changes_by_hand(version: Version) -> Comparison | None:
    if by_hand := hand_over_of(version):
        return by_hand.comparison
    return None if version.promotion_id else since_parent([version]).get(version.pk)


def leftovers_by_hand(version: Version) -> list[dict[str, Any]]:
    """Each with the reason that it was waived for, if it was. The open ones come first."""
    by_hand, waived = hand_over_of(version), dict(version.waivers.values_list("leftover", "reason"))
    found = [{**it, "waiver": waived.get(it["id"])} for it in by_hand.leftovers] if by_hand else []
    return sorted(found, key=lambda it: bool(it["waiver"]))


def damage_by_hand(by_hand: HandOver) -> list[str]:
    """Without what has been accepted since the capture."""
    errors = open_errors(by_hand.snapshot).filter(path__in=by_hand.damage)
    return sorted(set(errors.values_list("path", flat=True)))


def way_back(vdisk: VDisk) -> VDisk | None:
    """The lineage's vDisk in the first environment, where its changes normally begin."""
    if not (vdisk.lineage and vdisk.environment):
        return None
    earlier = vdisk.lineage.vdisks.filter(
        is_retired=False, deleted_at=None, environment__position__lt=vdisk.environment.position
    )
    return earlier.order_by("environment__position").first()


def releases_under_way(version: Version) -> QuerySet[Job]:
    jobs = version.vdisk.jobs.filter(kind=JobKind.RELEASE, state__in=Job.ACTIVE)
    return jobs.filter(parameters__version=version.pk)


def booting_versions(vdisks: list[VDisk] | QuerySet[VDisk]) -> QuerySet[Version]:
    """`VDisk.booting` of each, in one query."""
    live = Version.objects.filter(vdisk__in=vdisks, deleted_at=None, access=Access.PRODUCTION)
    due = live.filter(Q(is_pending=False) | Q(is_override=True))
    return due.order_by("vdisk", "-is_override", "-number").distinct("vdisk")


def can_roll_back(version: Version) -> bool:
    """Devices boot it, or will once it is no longer pending."""
    vdisk = version.vdisk
    return version in (vdisk.booting(), vdisk.override() or vdisk.top_released())


def version_to_go_back_to(version: Version) -> Version | None:
    """Not one that was itself rolled back: that would bring an earlier fault back."""
    released = version.vdisk.live_versions().filter(access=Access.PRODUCTION, is_pending=False)
    if merge := released.filter(is_merge=True, number__lte=version.number).last():
        # What remains below the versions that it replaced is the base, which may be years old.
        released = released.filter(number__gte=merge.number - 1)
    good = released.filter(is_rolled_back=False, is_merged_away=False)
    previous = good.filter(number__lt=version.number).last()
    return None if previous and is_unrewritten(previous) else previous


@dataclass(frozen=True)
class Rollback:
    to: Version
    still_running: QuerySet[Device]  # a bad version, until they reboot


def standing_rollback(vdisk: VDisk) -> Rollback | None:
    override = vdisk.override()
    if override is None:
        return None
    bad = vdisk.live_versions().filter(access=Access.PRODUCTION, number__gt=override.number)
    devices = vdisk.devices.filter(running_version__in=bad.values("number"))
    return Rollback(override, devices.order_by("collection", "name"))
