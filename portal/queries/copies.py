"""What a copy would bring and lose, and which versions of a copy no device may boot."""

from django.db.models import QuerySet

from portal.changes.model import Class, Op
from portal.errors import NotFound, Refused
from portal.models import Access, ChangeRow, Device, Promotion, VDisk, Version
from portal.models.stores import Copy
from portal.queries.changes import CARRY_OR_UNATTRIBUTED, SURELY_NOISE

# The comparison runs from the source to the vDisk that the copy replaces.
EFFECTS = {
    "arrives": [Op.REMOVED],
    "lost": [Op.ADDED],
    "replaced": [Op.CHANGED, Op.UNREADABLE],
}


def copy_of(promotion: Promotion) -> Copy:
    copy = Copy.objects.filter(promotion=promotion).first()
    if copy is None:
        raise NotFound(f"{str(promotion).capitalize()} is no copy promotion. Check the id.")
    return copy


def copy_made_as(version: Version) -> Copy | None:
    """The copy whose rewrite this version holds."""
    return Copy.objects.filter(promotion__version=version).first()


def differences(copy: Copy, effect: str | None = None) -> QuerySet[ChangeRow]:
    """How the rewritten copy differs from the vDisk that it replaces, beyond noise."""
    rows = ChangeRow.objects.filter(comparison=copy.comparison_id or 0)
    rows = rows.exclude(SURELY_NOISE).exclude(pk__in=copy.evened)
    return rows.filter(op__in=EFFECTS[effect]) if effect else rows


def carriable(copy: Copy) -> QuerySet[ChangeRow]:
    return differences(copy).filter(CARRY_OR_UNATTRIBUTED, op__in=[Op.ADDED, Op.CHANGED])


def carried_by_default(copy: Copy) -> QuerySet[ChangeRow]:
    return differences(copy, "lost").filter(change_class=Class.CARRY)


def carried_ids(promotion: Promotion) -> set[int]:
    return {
        id for picked in promotion.change_sets.values_list("picked", flat=True) for id in picked
    }


def pilots(vdisk: VDisk) -> QuerySet[Device]:
    """Devices that boot unreleased versions. Any other would boot a copy's base."""
    devices = vdisk.farm.devices.exclude(type=Access.PRODUCTION)
    return devices.filter(vdisk__lineage=vdisk.lineage_id).order_by("-type", "name")


def copy_targets(version: Version) -> QuerySet[VDisk]:
    """The current vDisks of its lineage in later environments."""
    vdisk = version.vdisk
    if vdisk.environment is None:
        return VDisk.objects.none()
    return VDisk.objects.filter(
        lineage=vdisk.lineage_id,
        is_retired=False,
        deleted_at=None,
        environment__position__gt=vdisk.environment.position,
    ).order_by("environment__position")


def is_unrewritten(version: Version) -> bool:
    """The base of a promotion's copy still holds the values of the source's environment."""
    promoted = Copy.objects.filter(vdisk=version.vdisk_id).exclude(promotion=None)
    return version.number == 0 and promoted.exists()


def require_rewritten(version: Version | None) -> None:
    """For any step after which devices would boot this version."""
    if version and is_unrewritten(version):
        raise Refused(
            f"{version} is a copy as it was before rewriting, so no device may boot it. "
            "To go back, roll back the promotion that made the copy."
        )
