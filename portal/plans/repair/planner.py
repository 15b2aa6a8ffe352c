"""Makes the plan of a repair. Like every plan, it is a pure function of its inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from portal.changes import paths
from portal.changes.model import VOLUME, Op
from portal.plans.codec import digest
from portal.plans.editor import Editor
from portal.plans.ledger import essence, shown_path
from portal.plans.model import Obstacle, Plan, Resolution, Source
from portal.plans.planner import make_plan
from portal.plans.repair.damage import Damage
from portal.plans.repair.donor import objection
from portal.plans.repair.effects import Effects
from portal.plans.repair.restoring import Extent, Offer, Restoring


@dataclass(frozen=True)
class RepairPlan:
    plan: Plan
    effects: Effects


def extents_for(damage: Damage) -> list[Extent]:
    """Those that can give different plans, the least intrusive first."""
    top = damage.address.path
    if damage.area == VOLUME or damage.needs_replacing or top == paths.ROOT:
        return [Extent.DAMAGE]
    is_wider = any(not paths.is_within(address.path, top) for address, _ in damage.healing)
    return [Extent.DAMAGE, *[Extent.HIVE] * is_wider, Extent.SUBTREE]


def plan_repair(
    offer: Offer,
    extent: Extent,
    target_values: Mapping[str, str],
    undoing: Sequence[Source] = (),
    resolutions: Mapping[str, Resolution] | None = None,
) -> RepairPlan:
    damage, donor = offer.damage, offer.donor
    has_donor = donor.image is not damage.loaded
    reason = objection(damage, donor) if has_donor else ""
    effects = Effects()

    def restore(editor: Editor) -> None:
        nonlocal effects
        if not reason:
            effects = Restoring(offer, extent, editor).run()

    source = Source([], donor.values, damage.loaded, donor.image)
    earlier = [_around(damage, it) for it in undoing]
    plan = make_plan(earlier, damage.loaded, target_values, resolutions or {}, (source, restore))
    if not (reason or plan.obstacles or damage.is_healed or effects.restores or effects.loses):
        reason = "The donor has nothing here that the target lacks."
    obstacles = list(plan.obstacles)
    if reason:
        obstacles.insert(0, Obstacle("corruption", shown_path(damage.address), reason))
    approved = digest(
        damage.loaded.contents.naming_key,
        plan.digest,
        [(it.kind, it.op, at, essence(it.before), essence(it.after)) for at, it in damage.healing],
        sorted(damage.set_aside.items()),
    )
    return RepairPlan(replace(plan, obstacles=obstacles, digest=approved), effects)


def _around(damage: Damage, undoing: Source) -> Source:
    """Without the picks that the damage makes unreadable: the repair answers for those."""
    picks = [
        pick
        for pick in undoing.picks
        if pick.change.address.area != damage.area
        or not (damage.needs_replacing or (damage.is_healed and pick.change.op is Op.UNREADABLE))
    ]
    return replace(undoing, picks=picks)
