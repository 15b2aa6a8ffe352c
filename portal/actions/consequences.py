"""What it means for promotions that PVS reports a change. `job` is None for the console's."""

from portal.models import Access, Job, Promotion, PromotionState, Version


def of_creation(version: Version, job: Job | None) -> None:
    if version.promotion_id:
        Promotion.objects.filter(pk=version.promotion_id).update(version=version)


def of_access_change(version: Version, job: Job | None) -> None:
    promotions = Promotion.objects.filter(version=version)
    if version.access != Access.PRODUCTION:
        promotions.filter(state=PromotionState.RELEASED).update(state=PromotionState.VERIFIED)
        return
    promotions.filter(state=PromotionState.VERIFIED).update(state=PromotionState.RELEASED)
    if job and (promotion := promotions.first()):
        promotions.update(overrides=promotion.overrides | job.parameters.get("overrides", {}))


def of_deletion(version: Version) -> None:
    promotions = Promotion.objects.filter(version=version)
    promotions.filter(state=PromotionState.VERIFIED).update(
        state=PromotionState.FAILED, failure=f"{version} was deleted. Apply the plan again."
    )
    promotions.filter(state__in=Promotion.OPEN).update(version=None, verified=None, ticked_steps=[])


def of_override(version: Version) -> None:
    version.vdisk.promotions.filter(
        state=PromotionState.RELEASED, version__number__gt=version.number
    ).update(state=PromotionState.ROLLED_BACK)
