from dataclasses import replace
from importlib import import_module

from portal.actions.planning import adopt_plan, store_plan
from portal.errors import Refused
from portal.models import Job, Promotion, PromotionKind
from portal.queries.rollouts import platform_warning
from workers.planners.basis import basis_of
from workers.run import Later, Run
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
    basis = basis_of(run, promotion, top, override)
    if run.farm.allows_changes and run.farm.server and not run.farm.server.self_test:
        self_test(run)
    planner = import_module(f"workers.planners.{PromotionKind(promotion.kind)}")
    planned = planner.plan(run, promotion, basis)
    platforms = (platform_warning(it, basis.target) for it in promotion.change_sets.all())
    of_basis = [] if planned.built_on else basis.warnings
    warnings = [*filter(None, platforms), *of_basis, *planned.plan.warnings]
    warned = replace(planned.plan, warnings=warnings)
    target, override = (planned.built_on, None) if planned.built_on else (basis.target, override)
    plan = store_plan(
        warned, target, override, planned.healed_hives, planned.loads, planned.effects
    )
    with run.writing():
        adopt_plan(run.job, promotion, plan)
