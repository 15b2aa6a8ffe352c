import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from portal.actions.comparisons import compare_snapshots
from portal.changes.model import Class
from portal.models import Blob, Promotion, Snapshot, Version
from portal.plans import model
from portal.plans.model import Choice, Resolution, Source
from portal.queries.images import image_of, picks_of
from portal.queries.values import values_of
from workers.run import Run
from workers.steps.capturing import final_snapshot
from workers.steps.contents import keep_contents


@dataclass(frozen=True)
class Basis:
    """What every kind of plan builds on."""

    target: Snapshot
    undoing: list[Source]  # after a rollback; it goes before the plan's own sources
    resolutions: Mapping[str, Resolution]


@dataclass(frozen=True)
class Planned:
    plan: model.Plan
    healed_hives: Mapping[str, Blob] = field(default_factory=dict)
    loads: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    effects: Mapping[str, object] = field(default_factory=dict)
    built_on: Snapshot | None = None  # a copy's source, in place of the basis


def basis_of(run: Run, promotion: Promotion, top: Version, override: Version | None) -> Basis:
    target = final_snapshot(run, top)
    undoing = []
    if override and override != top and not promotion.keeps_rolled_back:
        undoing.append(_undoing(run, target, override))
    resolutions = {
        id: Resolution(Choice(chosen["choice"]), chosen["text"])
        for id, chosen in json.loads(promotion.resolutions).items()
    }
    return Basis(target, undoing, resolutions)


def _undoing(run: Run, top: Snapshot, override: Version) -> Source:
    """The way from the top of the chain back to what devices boot since the rollback."""
    good = final_snapshot(run, override)
    comparison = compare_snapshots(top, good)
    picks = picks_of(comparison, comparison.changes.filter(change_class=Class.CARRY))
    keep_contents(run, override, [pick.change for pick in picks])
    manual = picks_of(comparison, comparison.changes.filter(change_class=Class.MANUAL))
    return Source(picks, values_of(run.vdisk), image_of(top), image_of(good), manual)
