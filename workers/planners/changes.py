import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from portal.actions.comparisons import compare_snapshots
from portal.changes.model import Class
from portal.models import ChangeSet, Comparison, Promotion
from portal.plans.model import Cleared, Source
from portal.plans.planner import make_plan
from portal.queries.images import image_of, picks_of
from portal.queries.picks import split_units
from portal.queries.values import values_of
from workers.planners.basis import Basis, Planned
from workers.run import Run


def plan(run: Run, promotion: Promotion, basis: Basis) -> Planned:
    run.step(f"Merging into {basis.target}", until=1)
    in_order = promotion.change_sets.order_by("comparison__after__version__created_at", "pk")
    sources = [*basis.undoing, *map(source_of, in_order)]
    made = make_plan(sources, image_of(basis.target), values_of(run.vdisk), basis.resolutions)
    return Planned(replace(made, warnings=[*_splits(in_order), *made.warnings]))


def _splits(change_sets: Iterable[ChangeSet]) -> list[str]:
    """Change sets from one comparison may complete each other."""
    picked: dict[Comparison, list[int]] = defaultdict(list)
    for change_set in change_sets:
        picked[change_set.comparison] += change_set.picked
    return [warning for pair in picked.items() for warning in split_units(*pair)]


def source_of(change_set: ChangeSet) -> Source:
    # The rules may have changed a moment ago.
    comparison = compare_snapshots(change_set.comparison.before, change_set.comparison.after)
    return Source(
        picks=picks_of(comparison, change_set.changes()),
        values=values_of(comparison.after.version.vdisk),
        before=image_of(comparison.before),
        after=image_of(comparison.after),
        manual=picks_of(comparison, comparison.changes.filter(change_class=Class.MANUAL)),
        cleared=Cleared(**json.loads(change_set.cleared.read()) if change_set.cleared else {}),
    )
