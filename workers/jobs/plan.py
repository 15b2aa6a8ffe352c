import json

from portal.plans.planner import make_plan

from portal.actions.comparisons import compare_snapshots
from portal.actions.planning import adopt_plan, store_plan
from portal.changes.model import Class
from portal.errors import Refused
from portal.models import ChangeSet, Job, Promotion, Snapshot, Version
from portal.plans.model import Choice, Resolution, Source
from portal.queries.images import image_of, picks_of
from portal.queries.values import values_of
from workers.run import Later, Run
from workers.steps.capturing import final_snapshot
from workers.steps.contents import keep_contents
from workers.steps.farm import refresh, self_test


def main(run: Run) -> None:
    promotion = run.subject(Promotion, "promotion")
    if promotion.job != run.job:
        return  # a later job plans it
    if promotion.change_sets.filter(job__state__in=Job.ACTIVE).exists():
        raise Later("Waiting for the change set's files", seconds=0.5)
    run.step(f"Reading {run.vdisk}")
    refresh(run, run.vdisk)
    top, override = run.vdisk.top_released(), run.vdisk.override()
    if top is None:
        raise Refused(f"{run.vdisk} has no version in production to build on. Release one first.")
    target = final_snapshot(run, top)
    sources = []
    if override and override != top and not promotion.keeps_rolled_back:
        sources.append(_undoing(run, target, override))
    if run.farm.allows_changes and run.farm.server and not run.farm.server.self_test:
        self_test(run)

    run.step(f"Merging into {top}", until=1)
    in_order = promotion.change_sets.order_by("comparison__after__version__created_at", "pk")
    sources += [_source(change_set) for change_set in in_order]
    resolutions = {
        id: Resolution(Choice(chosen["choice"]), chosen["text"])
        for id, chosen in json.loads(promotion.resolutions).items()
    }
    planned = make_plan(sources, image_of(target), values_of(run.vdisk), resolutions)
    plan = store_plan(planned, target, override)
    with run.writing():
        adopt_plan(run.job, promotion, plan)


def _source(change_set: ChangeSet) -> Source:
    comparison = change_set.comparison
    return Source(
        picks=picks_of(comparison, change_set.changes()),
        values=values_of(comparison.after.version.vdisk),
        before=image_of(comparison.before),
        after=image_of(comparison.after),
        manual=picks_of(comparison, comparison.changes.filter(change_class=Class.MANUAL)),
    )


def _undoing(run: Run, top: Snapshot, override: Version) -> Source:
    """The way from the top of the chain back to what devices boot since the rollback."""
    good = final_snapshot(run, override)
    comparison = compare_snapshots(top, good)
    picks = picks_of(comparison, comparison.changes.filter(change_class=Class.CARRY))
    keep_contents(run, override, [pick.change for pick in picks])
    manual = picks_of(comparison, comparison.changes.filter(change_class=Class.MANUAL))
    return Source(picks, values_of(run.vdisk), image_of(top), image_of(good), manual)
