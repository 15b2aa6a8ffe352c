import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db.models import Q, TextField, Value
from django.db.models.functions import Concat, Lower

from portal.actions.comparisons import compare_snapshots
from portal.changes.classes import UNATTRIBUTED
from portal.changes.model import Class
from portal.models import Blob, Comparison, OperationRow, Promotion, Snapshot, Version
from portal.plans import model
from portal.plans.model import Choice, Resolution, Source
from portal.queries.images import image_of, picks_of
from portal.queries.values import values_of
from workers.run import Run
from workers.steps.capturing import final_snapshot
from workers.steps.contents import keep_contents

_PLACE = Lower(Concat("path", Value(":"), "name", output_field=TextField()))


@dataclass(frozen=True)
class Basis:
    """What every kind of plan builds on."""

    target: Snapshot
    undoing: list[Source]  # after a rollback; it goes before the plan's own sources
    resolutions: Mapping[str, Resolution]
    warnings: list[str]


@dataclass(frozen=True)
class Planned:
    plan: model.Plan
    healed_hives: Mapping[str, Blob] = field(default_factory=dict)
    loads: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    effects: Mapping[str, object] = field(default_factory=dict)
    built_on: Snapshot | None = None  # a copy's source, in place of the basis


def basis_of(run: Run, promotion: Promotion, top: Version, override: Version | None) -> Basis:
    target = final_snapshot(run, top)
    undoing, warnings = [], []
    if override and override != top and not promotion.keeps_rolled_back:
        way_back = compare_snapshots(target, final_snapshot(run, override))
        undoing.append(_undoing(run, way_back, override))
        if way_back.changes.filter(rule=UNATTRIBUTED).exists():
            warnings.append(
                "What was rolled back holds a Windows update, and changes that cannot be told from "
                f"the update's own. They stay. To read them, compare {top} with {override}."
            )
    resolutions = {
        id: Resolution(Choice(chosen["choice"]), chosen["text"])
        for id, chosen in json.loads(promotion.resolutions).items()
    }
    return Basis(target, undoing, resolutions, warnings)


def _undoing(run: Run, comparison: Comparison, override: Version) -> Source:
    """The way from the top of the chain back to what devices boot since the rollback."""
    top, good = comparison.before, comparison.after
    # Noise that a plan wrote was picked on purpose, so it may be what went wrong.
    bad = run.vdisk.promotions.filter(version__deleted_at=None, version__number__gt=override.number)
    written = OperationRow.objects.filter(plan__in=bad.values("plan")).values(at=_PLACE)
    rows = comparison.changes.alias(at=_PLACE).filter(
        Q(change_class=Class.CARRY) | Q(change_class=Class.NOISE, at__in=written)
    )
    picks = picks_of(comparison, rows)
    keep_contents(run, override, [pick.change for pick in picks])
    manual = picks_of(comparison, comparison.changes.filter(change_class=Class.MANUAL))
    return Source(picks, values_of(run.vdisk), image_of(top), image_of(good), manual)
