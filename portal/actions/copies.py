"""Copy promotion: what people ask for, and what its jobs record."""

import re
from collections.abc import Sequence

from portal.actions.audit import record, writing
from portal.actions.change_sets import create_change_set
from portal.actions.checks import require_changes_allowed, require_live
from portal.actions.jobs import enqueue
from portal.actions.planning import record_step, start_planning
from portal.actions.promotions import propose, require_state, require_unapplied
from portal.errors import Invalid, Refused
from portal.models import (
    Access,
    Device,
    Job,
    JobKind,
    Promotion,
    PromotionKind,
    PromotionState,
    Role,
    Snapshot,
    Store,
    User,
    VDisk,
    Version,
)
from portal.models.stores import Copy
from portal.queries.copies import (
    carriable,
    carried_by_default,
    copy_of,
    copy_targets,
    pilots,
    require_rewritten,
)
from portal.queries.gates.gate import require
from portal.queries.gates.release import release_gates
from portal.queries.lookup import releasing_role, require_role
from portal.queries.picks import Selection

LONGEST_NAME = 52
# No dot, which PVS reads as the start of a version's number, and none of Windows' device names.
_NAME = re.compile(r"(?!(?:CON|PRN|AUX|NUL|COM\d|LPT\d)\Z)[A-Z0-9][A-Z0-9 _-]*", re.I | re.A)


@writing()
def create_copy_promotion(
    actor: User, version: Version, vdisk: VDisk, name: str, pilot: Device | None
) -> tuple[Promotion, Job]:
    """`vdisk` is the one to replace. Without a `name`, the copy's is made from that vDisk's."""
    require_role(actor, Role.OPERATOR, "plan a promotion")
    source = copyable_snapshot(version)
    if vdisk not in copy_targets(version) or vdisk.store is None:
        raise Refused(
            f"A copy of {version} can replace only a current vDisk of its own lineage, in a later "
            f"environment. {vdisk} is none. Choose another."
        )
    if pilot:
        _check_pilot(vdisk, pilot)
    promotion = propose(actor, PromotionKind.COPY, f"Copy of {version}", vdisk)
    suffix = f"-p{promotion.pk}"
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", re.sub(r"-p\d+\Z", "", vdisk.name)).lstrip("-_")
    usual = (stem or "copy")[: LONGEST_NAME - len(suffix)] + suffix
    Copy.objects.create(
        promotion=promotion,
        source=source,
        store=vdisk.store.name,
        name=free_name(name.strip() or usual, vdisk.store),
        pilot=pilot or pilots(vdisk).filter(vdisk=vdisk, type=Access.TEST).first(),
    )
    return promotion, start_planning(actor, promotion)


def copyable_snapshot(version: Version) -> Snapshot:
    version.refresh_from_db()
    require_live(version)
    require_rewritten(version)
    if version.access == Access.MAINTENANCE:
        raise Refused(f"{version} is in maintenance, so it may still change. Release it first.")
    if not (version.snapshot and version.snapshot_is_final):
        raise Refused(f"{version} has not been captured as it is now. Capture it first.")
    return version.snapshot


def free_name(name: str, store: Store) -> str:
    if len(name) > LONGEST_NAME or not _NAME.fullmatch(name):
        raise Invalid(
            f"name: Give the vDisk a name of up to {LONGEST_NAME} plain letters, digits, spaces, "
            "- and _, which Windows allows for a file."
        )
    is_planned = Copy.objects.filter(
        promotion__state__in=Promotion.OPEN, promotion__vdisk__store=store, name__iexact=name
    ).exists()
    if is_planned or store.vdisks.filter(name__iexact=name, deleted_at=None).exists():
        raise Refused(f"name: {name} is taken in {store}. Choose another name.")
    return name


def keep_texts(copy: Copy) -> Job:
    """Within `writing`. The source may be in another farm, so this is a job of its own."""
    version = copy.source.version
    copy.texts_job = enqueue(
        None,
        JobKind.KEEP_TEXTS,
        f"Store the text files of {version}",
        version.vdisk,
        promotion=copy.promotion_id,
    )
    copy.save(update_fields=["texts_job"])
    return copy.texts_job


@writing()
def carry(actor: User, promotion: Promotion, change_ids: Sequence[int] | None) -> Job:
    """Have the copy get these changes of the vDisk that it replaces, and no others.

    None stands for all of class carry that only that vDisk has.
    """
    require_role(actor, Role.OPERATOR, "carry changes into a copy")
    copy = copy_of(promotion)
    require_unapplied(promotion, "edited")
    if not (promotion.plan and copy.comparison):
        raise Refused("This promotion has no plan now. Wait for its job, or plan it again.")
    allowed = carriable(copy)
    if change_ids is None:
        change_ids = list(carried_by_default(copy).values_list("pk", flat=True))
    if others := set(change_ids) - set(allowed.values_list("pk", flat=True)):
        raise Invalid(
            f"The change {min(others)} cannot be carried. Choose lost or replaced changes from "
            "this plan's list that are of class carry, or unattributed."
        )
    promotion.change_sets.clear()
    if change_ids:
        title = f"Kept from {promotion.vdisk}"
        kept, _ = create_change_set(actor, title, copy.comparison, Selection(change_ids))
        promotion.change_sets.add(kept)
    promotion.editors.add(actor)
    summary = f"Chose {len(set(change_ids)):,} changes of {promotion.vdisk} to carry into the copy"
    record_step(actor, promotion, "carried", summary)
    return start_planning(actor, promotion)


@writing()
def assign_copy(actor: User, promotion: Promotion, pilot: Device | None) -> Job:
    """Assign a pilot to a verified copy, or finish assigning the devices to a released one."""
    require_role(actor, releasing_role(promotion.vdisk), f"assign devices of {promotion.vdisk}")
    copy = copy_of(promotion)
    require_changes_allowed(promotion.vdisk.farm)
    needed = PromotionState.VERIFIED if pilot else PromotionState.RELEASED
    require_state(promotion, [needed], "given a pilot" if pilot else "assigned to the collections")
    version = promotion.version
    assert version
    if pilot:
        _check_pilot(promotion.vdisk, pilot)
        require_bootable_by(pilot, version)
        copy.pilot = pilot
        copy.save(update_fields=["pilot"])
    elif not version.vdisk.is_retired:
        raise Refused(f"The devices are assigned to {copy} already. There is nothing to do.")
    else:
        require_released_through_gates(promotion, actor)
    title = f"Assign {pilot or 'the collections'} to {copy}"
    promotion.job = enqueue(
        actor,
        JobKind.ASSIGN,
        title,
        version.vdisk,
        needs=[version.vdisk.lock],
        promotion=promotion.pk,
        is_pilot=pilot is not None,
    )
    promotion.save(update_fields=["job"])
    record_step(actor, promotion, "assignment_requested", f"Asked to a{title[1:]}")
    return promotion.job


def require_released_through_gates(promotion: Promotion, actor: User | None) -> None:
    """A copy that someone released in the PVS console has passed no gate."""
    assert promotion.version
    require(release_gates(promotion.version, Access.PRODUCTION, actor, promotion.overrides))


def require_bootable_by(pilot: Device, version: Version) -> None:
    if Access.values.index(pilot.type) > Access.values.index(version.access):
        raise Refused(
            f"{pilot} is a {pilot.type} device, so it would not boot {version}, which is in "
            f"{version.access}. Release it to test first, or choose a maintenance device."
        )


def _check_pilot(vdisk: VDisk, pilot: Device) -> None:
    if pilot not in pilots(vdisk):
        raise Invalid(
            f"pilot: {pilot} is no test or maintenance device of {vdisk.lineage} in {vdisk.farm}. "
            "Choose one that is."
        )


def start_rolling_back(actor: User, copy: Copy) -> Job:
    """Within `writing`."""
    promotion, new = copy.promotion, copy.vdisk
    assert promotion
    assert new
    require_state(promotion, [PromotionState.RELEASED], "rolled back")
    old = promotion.vdisk
    if old.deleted_at:
        raise Refused(f"PVS no longer has {old} to go back to. Mend {new} in a new version.")
    if old.is_retired and new.is_retired:
        raise Refused(f"Another copy has replaced {new}. Roll that back first.")
    title = f"Roll {new} back to {old}"
    return enqueue(actor, JobKind.ROLL_BACK, title, new, copy=copy.pk, promotion=promotion.pk)


def note_copied(job: Job, copy: Copy, vdisk: VDisk) -> None:
    """Within `writing`. A promotion's copy counts as retired until its release."""
    source = copy.source.version
    if copy.promotion:
        old = copy.promotion.vdisk
        vdisk.lineage, vdisk.environment, vdisk.is_retired = old.lineage, old.environment, True
        vdisk.save(update_fields=["lineage", "environment", "is_retired"])
    vdisk.versions.filter(parent=None).update(parent=source)
    copy.vdisk = vdisk
    copy.save(update_fields=["vdisk"])
    note(job, copy, "vdisk.copied", f"Copied {source} to {copy.store} as {vdisk}")


def make_current(job: Job, copy: Copy, vdisk: VDisk) -> None:
    """Within `writing`. Gives the lineage this vDisk in place of its current one."""
    peers = VDisk.objects.filter(lineage=vdisk.lineage_id, environment=vdisk.environment_id)
    if not peers.filter(pk=vdisk.pk, is_retired=False).exists():
        peers.update(is_retired=True)
        peers.filter(pk=vdisk.pk).update(is_retired=False)
        summary = f"Made {vdisk} the current vDisk of {vdisk.lineage} in {vdisk.environment}"
        note(job, copy, "vdisk.made_current", summary)


def mark_rolled_back(job: Job, copy: Copy) -> None:
    promotion = copy.promotion
    assert promotion
    make_current(job, copy, promotion.vdisk)
    Promotion.objects.filter(pk=promotion.pk).update(state=PromotionState.ROLLED_BACK)
    Version.objects.filter(pk=promotion.version_id or 0).update(is_rolled_back=True)
    note(job, copy, "vdisk.rolled_back", f"Rolled {copy} back to {promotion.vdisk}")


def note(job: Job, copy: Copy, action: str, summary: str) -> None:
    lineage_id = copy.source.version.vdisk.lineage_id
    record(job.created_by, action, summary, lineage_id, promotion=copy.promotion_id, job=job.pk)
