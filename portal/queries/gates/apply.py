from dataclasses import dataclass

from portal.models import Access, Plan, Promotion, PromotionKind
from portal.queries.gates.copies import still_replaces
from portal.queries.gates.gate import Answer, Gate, evaluate, failed, passed, some_of, unknown

HEADROOM_MB = 1024  # a differencing disk grows by whole blocks, and hives are written again


@dataclass(frozen=True)
class Application:
    promotion: Promotion
    plan: Plan


def apply_gates(promotion: Promotion, plan: Plan) -> list[Gate]:
    checks = [digest, target, open_versions, space, self_test]
    return evaluate(checks, Application(promotion, plan), "apply", {})


def digest(application: Application) -> Answer:
    promotion = application.promotion
    if promotion.verified_id:
        return passed(f"{promotion.approved_by} approved exactly this plan.")
    if not promotion.approved_by:
        return failed("This plan is not approved. Ask an approver.")
    if not promotion.approved_digest:
        return failed("Values or rules have changed since its approval. Plan again.")
    if promotion.approved_digest != application.plan.digest:
        return failed("The plan has changed since its approval. Ask an approver again.")
    return passed(f"{promotion.approved_by} approved exactly this plan.")


def target(application: Application) -> Answer:
    plan, vdisk = application.plan, application.promotion.vdisk
    if application.promotion.verified_id:
        return passed(f"It was applied on {plan.target}.")
    if application.promotion.kind == PromotionKind.COPY:
        return still_replaces(application.promotion)
    if vdisk.is_retired:
        return failed(f"{vdisk} is not current in its lineage. Promote to the vDisk that is.")
    top = vdisk.top_released()
    if not top or top.snapshot_id != plan.target_id or not top.snapshot_is_final:
        return failed(f"{vdisk} has changed since this was planned. Plan again.")
    if vdisk.override() != plan.override:
        return failed(f"The override of {vdisk} has changed since this was planned. Plan again.")
    return passed(f"{top} is still what was planned against.")


def open_versions(application: Application) -> Answer:
    promotion = application.promotion
    if promotion.verified_id:
        return passed("No other version was open.")
    for version in promotion.vdisk.live_versions().exclude(access=Access.PRODUCTION):
        return failed(f"{version} is in {version.access}. Release or delete it first.")
    return passed("No other version is in maintenance or test.")


def space(application: Application) -> Answer:
    store = application.promotion.vdisk.store
    needed = application.plan.bytes_written // 2**20 + HEADROOM_MB
    if application.promotion.verified_id:
        return passed("The store had room.")
    if not store or store.free_mb is None:
        return unknown("PVS did not report the store's free space. Check the store, then sync.")
    if store.free_mb < needed:
        return failed(
            f"{store} has {store.free_mb:,} MB free, and this needs {needed:,} MB. "
            "Make room, then sync."
        )
    return passed(f"{store} has {store.free_mb:,} MB free.")


def self_test(application: Application) -> Answer:
    server = application.promotion.vdisk.farm.server
    if not server or not server.self_test:
        return unknown("The server has not run its self-test. Run it from the servers page.")
    if names := [check["name"] for check in server.self_test if not check["passed"]]:
        return failed(f"{server} failed its self-test: {some_of(names)}. See the servers page.")
    return passed(f"{server} passed its self-test.")
