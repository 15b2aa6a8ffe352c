from portal.models import Access, Promotion, PromotionState
from portal.queries.gates.gate import Answer, failed, passed


def still_replaces(promotion: Promotion) -> Answer:
    """What a copy loses was reviewed against one state of the vDisk that it replaces."""
    copy, old = promotion.copy, promotion.vdisk
    is_current = copy.vdisk is not None and not copy.vdisk.is_retired
    if is_current or promotion.state == PromotionState.ROLLED_BACK:
        return passed(f"{copy} replaced {old}.")
    next_step = "Discard this promotion and make a new one." if copy.vdisk else "Plan again."
    if old.is_retired:
        return failed(f"Another vDisk has replaced {old}. Make a new promotion.")
    if copy.vdisk and (unreleased := old.live_versions().exclude(access=Access.PRODUCTION).first()):
        return failed(
            f"{unreleased} is open, and would be left behind. Delete or discard it first."
        )
    booting = old.override() or old.top_released()
    reviewed = copy.comparison.after_id if copy.comparison else None
    if not booting or booting.snapshot_id != reviewed or not booting.snapshot_is_final:
        return failed(f"{old} has changed, and the copy would lose that unseen. {next_step}")
    return passed(f"{booting} is still what the copy was compared with.")
