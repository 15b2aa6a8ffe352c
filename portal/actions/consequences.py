"""What it means for promotions that PVS reports a change. `job` is None for the console's."""

from portal.models import Access, Flag, Job, Promotion, PromotionState, VDisk, Version
from portal.queries.releases import hand_over_of


def of_creation(version: Version, job: Job | None) -> None:
    if version.promotion_id:
        Promotion.objects.filter(pk=version.promotion_id).update(version=version)
    if version.access == Access.PRODUCTION and not version.is_merge:
        _flag_if_unapproved(version, job)


def of_access_change(version: Version, job: Job | None) -> None:
    promotions = Promotion.objects.filter(version=version)
    if version.access != Access.PRODUCTION:
        promotions.filter(state=PromotionState.RELEASED).update(state=PromotionState.VERIFIED)
        return
    _flag_if_unapproved(version, job)
    Version.objects.filter(pk=version.pk).update(is_rolled_back=False)
    promotions.filter(state=PromotionState.VERIFIED).update(state=PromotionState.RELEASED)
    if job and (promotion := promotions.first()):
        promotions.update(overrides=promotion.overrides | job.parameters.get("overrides", {}))


def of_deletion(version: Version) -> None:
    promotions = Promotion.objects.filter(version=version)
    promotions.filter(state=PromotionState.VERIFIED).update(
        state=PromotionState.FAILED, failure=f"{version} was deleted. Plan and apply it again."
    )
    promotions.filter(state__in=Promotion.OPEN).update(version=None, verified=None, ticked_steps=[])


def of_override(vdisk: VDisk, override: Version | None) -> None:
    """What devices boot now is not rolled back, and every release above an override is."""
    if booting := vdisk.booting():
        Version.objects.filter(pk=booting.pk).update(is_rolled_back=False)
        vdisk.promotions.filter(state=PromotionState.ROLLED_BACK, version=booting).update(
            state=PromotionState.RELEASED
        )
    if override:
        later = vdisk.live_versions().filter(access=Access.PRODUCTION, number__gt=override.number)
        later.update(is_rolled_back=True)
        vdisk.promotions.filter(state=PromotionState.RELEASED, version__in=later).update(
            state=PromotionState.ROLLED_BACK
        )


def _flag_if_unapproved(version: Version, job: Job | None) -> None:
    if not (version.vdisk.lineage_id and version.vdisk.is_protected):
        return
    if job is None:
        Flag.objects.create(version=version, kind=Flag.Kind.CONSOLE)
    elif reason := job.parameters.get("emergency"):
        Flag.objects.create(
            version=version, kind=Flag.Kind.EMERGENCY, reason=reason, released_by=job.created_by
        )
    elif not (job.parameters.get("reviewed") or version.promotion_id):
        by_hand = hand_over_of(version)
        if by_hand and by_hand.comparison.beyond_noise:
            Flag.objects.create(version=version, kind=Flag.Kind.UNSEEN, released_by=job.created_by)
