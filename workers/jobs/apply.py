"""Write an approved plan into a new version, and prove it by a fresh capture."""

from collections.abc import Iterator

from portal.actions.promotions import mark_verified
from portal.actions.repairs import accept_set_aside
from portal.changes.model import VOLUME, FileState
from portal.errors import Refused
from portal.models import Plan, Promotion, PromotionKind, Snapshot, Version
from portal.plans.model import Operation
from portal.plans.verify import verify
from portal.queries.gates.gate import require
from portal.queries.gates.promotion import gates_before_apply
from portal.queries.images import StoredContents, baseline_of, image_of, operations_of
from workers.remote import pvs, writing
from workers.run import Run
from workers.steps.capturing import capture
from workers.steps.copying import prepare_promotion
from workers.steps.farm import new_version, ref, refresh, scratch

MISMATCHES_LOGGED = 200


def main(run: Run) -> None:
    run.step("Checking the gates again", until=0.05)
    refresh(run, run.vdisk)
    promotion = run.subject(Promotion, "promotion")
    plan = promotion.plan
    assert plan
    require(gates_before_apply(promotion))
    operations = operations_of(plan)

    is_copy = promotion.kind == PromotionKind.COPY
    base = prepare_promotion(run, promotion.copy) if is_copy else plan.target.version
    run.step("Creating a maintenance version", until=0.1)
    run.intend(unverified=str(promotion.pk))
    version = new_version(run, f"DO NOT BOOT OR RELEASE: {promotion} is not verified yet.")
    if version.parent != base:
        raise Refused(f"{run.vdisk} got another version just now. Plan again.")
    _write(run, version, plan, operations)

    refresh(run, run.vdisk)
    written = [it.address.path for it in operations if it.address.area == VOLUME]
    snapshot = capture(run, version, written=written)
    _verify(run, plan, snapshot, operations)
    description = f"{promotion.title[:150]} ({promotion}: release it from the portal)"
    pvs.describe_version(run.server, ref(version), description)
    refresh(run, run.vdisk)
    with run.writing():
        mark_verified(run.job, promotion, snapshot)
        accept_set_aside(promotion, snapshot)
        run.intend(unverified=None, copy=None)


def _write(run: Run, version: Version, plan: Plan, operations: list[Operation]) -> None:
    run.step(f"Writing {len(operations):,} operations to {version}", until=0.5)
    files = (it.after for it in operations if isinstance(it.after, FileState))
    contents = StoredContents().find(file.sha256 for file in files)

    def content(sha256: str) -> Iterator[bytes]:
        run.check()
        return contents[sha256].chunks()

    with scratch(run) as token:
        writing.apply(run.server, ref(version), token, operations, content, plan.loads)


def _verify(run: Run, plan: Plan, after: Snapshot, operations: list[Operation]) -> None:
    run.step(f"Verifying {after}", until=1)
    mismatches = verify(baseline_of(plan), image_of(after), operations, plan.loads)
    lines = [
        f"{it.path}{'' if it.name is None else f' : {it.name}'}: {it.reason}"
        for it in mismatches[:MISMATCHES_LOGGED]
    ]
    for line in lines:
        run.log(line)
    if mismatches:
        raise Refused(
            f"{after} differs from the plan in {len(mismatches):,} places, so it cannot be "
            f"released. The first: {lines[0]} Capture {plan.target} again, then plan again."
        )
