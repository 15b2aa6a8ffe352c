from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from portal.models import Access, HandOver, PromotionKind, User, Version
from portal.models.text import spell_time
from portal.queries.gates.copies import still_replaces
from portal.queries.gates.gate import (
    Answer,
    Gate,
    GateState,
    evaluate,
    failed,
    passed,
    some_of,
    unknown,
)
from portal.queries.releases import damage_by_hand, hand_over_of, leftovers_by_hand


@dataclass(frozen=True)
class Release:
    version: Version
    by: User | None
    by_hand: HandOver | None
    at: datetime


def release_gates(
    version: Version,
    access: str,
    by: User | None,
    overrides: Mapping[str, str],
    *,
    at: datetime | None = None,
    is_emergency: bool = False,
) -> list[Gate]:
    """Of the version as it was last captured. A release job captures, then asks again."""
    if version.promotion and access == Access.PRODUCTION:
        checks = [verified, replicated, booted, manual_steps, hand_over, untainted]
        checks += [replaces] if version.promotion.kind == PromotionKind.COPY else []
        checks += [window] if version.promotion.window_opens else []
    elif version.promotion:
        checks = [verified]
    elif version.vdisk.is_protected and access == Access.PRODUCTION:
        checks = [leftovers, corruption, replicated]
        checks += [] if is_emergency else [second_person]
    else:
        checks = []
    release = Release(version, by, hand_over_of(version), at or timezone.now())
    return evaluate(checks, release, "release", overrides)


def verified(release: Release) -> Answer:
    version, promotion = release.version, release.version.promotion
    if not (promotion and promotion.plan and promotion.verified) or promotion.version != version:
        return failed(f"{version} was not verified, and may be half written. Discard it.")
    if version.access != Access.PRODUCTION and version.vdisk.override() != promotion.plan.override:
        return failed(
            f"The override of {version.vdisk} has changed since {version} was built. "
            "Discard this promotion and make a new one."
        )
    if release.by_hand and release.by_hand.lost:
        return failed(
            f"What the plan wrote at {some_of([item['path'] for item in release.by_hand.lost])} "
            "was changed afterwards. Put it back, or discard this promotion."
        )
    return passed("A fresh capture showed the plan's changes and nothing else.")


def replicated(release: Release) -> Answer:
    if not release.version.replicas:
        return unknown("PVS reports no inventory of this version yet. A release waits for it.")
    if lagging := release.version.lagging_servers:
        return failed(f"The file has not reached {some_of(lagging)}. A release waits for it.")
    return passed("Every server has the file.")


def booted(release: Release) -> Answer:
    if release.version.is_tested:
        return passed("A test device has run this version.")
    return failed("No test device has run it. Release it to Test, boot one and sync, or override.")


def manual_steps(release: Release) -> Answer:
    promotion = release.version.promotion
    assert promotion
    steps = promotion.plan.manual_steps if promotion.plan else []
    if titles := [step["title"] for step in steps if step["id"] not in promotion.ticked_steps]:
        return failed(f"Still to do in the version, then tick: {some_of(titles)}.")
    return passed("Every manual step is ticked." if steps else "There is no manual step.")


def hand_over(release: Release) -> Answer:
    if release.by_hand and (count := release.by_hand.comparison.beyond_noise):
        return failed(
            f"{count:,} changes beyond noise were made after verification. "
            "Review them, and override to accept them."
        )
    return passed("Nothing but noise has changed since verification.")


def untainted(release: Release) -> Answer:
    """What no override of `hand_over` lets through. Its parts' names guard the approval."""
    for state, reason in (leftovers(release), corruption(release)):
        if state != GateState.PASSED:
            return state, reason
    return passed("No leftover or damage came in after verification.")


def replaces(release: Release) -> Answer:
    assert release.version.promotion
    return still_replaces(release.version.promotion)


def window(release: Release) -> Answer:
    promotion = release.version.promotion
    assert promotion
    opens, closes = promotion.window_opens, promotion.window_closes
    assert opens
    assert closes
    span = f"The change window is {spell_time(opens)} to {spell_time(closes)}."
    if opens <= release.at < closes or release.version.access == Access.PRODUCTION:
        return passed(span)
    return failed(f"{span} Schedule the release within it, move it, or override.")


def second_person(release: Release) -> Answer:
    if release.by and release.by == release.version.created_by:
        return failed(f"{release.by} made this version. Ask another approver.")
    if release.by and release.by == release.version.reopened_by:
        return failed(f"{release.by} reopened this version. Ask another approver.")
    return passed("The approver did not make this version.")


def leftovers(release: Release) -> Answer:
    found = leftovers_by_hand(release.version)
    if paths := [item["path"] for item in found if not item["waiver"]]:
        return failed(
            f"Another environment's value stands at {some_of(paths)}. "
            "Mend it in the version and capture again, or have an approver waive it."
        )
    if found:
        return passed("Each leftover was waived.")
    return passed("No other environment's value was added.") if _is_known(release) else _UNSEEN


def corruption(release: Release) -> Answer:
    if release.by_hand and (paths := damage_by_hand(release.by_hand)):
        return failed(
            f"New damage at {some_of(paths)}. "
            "Mend it in the version and capture again, or accept the finding."
        )
    return passed("The scan found no new damage.") if _is_known(release) else _UNSEEN


_UNSEEN = unknown("The changes made by hand are not known yet. A release captures them first.")


def _is_known(release: Release) -> bool:
    promotion = release.version.promotion
    untouched = promotion is not None and promotion.verified_id == release.version.snapshot_id
    return untouched or release.by_hand is not None
