from itertools import groupby

from django.http import HttpResponse, QueryDict
from django.urls import path

from portal.actions import change_control, releases, rollbacks
from portal.actions import promotions as actions
from portal.errors import Invalid, NotFound
from portal.models import ChangeRow, OperationRow, Promotion, Role
from portal.plans.model import Choice, Outcome, Resolution
from portal.queries.audit import search_events
from portal.queries.details import detail_of
from portal.queries.gates.promotion import all_gates
from portal.queries.images import operations_of
from portal.queries.lookup import find, releasing_role, visible
from portal.queries.releases import hand_over_of, releases_under_way
from portal.queries.version_risks import release_warnings
from portal.web.base import (
    PAGE_SIZE,
    Request,
    action,
    optional_moment,
    optional_number,
    page,
    paged,
    show,
    url_of,
)


@page
def promotions(request: Request) -> HttpResponse:
    rows = visible(request.user, Promotion).select_related("vdisk", "created_by").order_by("-pk")
    return show(request, "promotions", promotions=paged(request, rows))


@page
def promotion(request: Request, id: int) -> HttpResponse:
    promotion = find(request.user, Promotion, id)
    plan, version = promotion.plan, promotion.version
    gates = all_gates(promotion, request.user)
    events = search_events(request.user, promotion.vdisk.lineage_id).filter(refs__promotion=id)
    outcomes = plan.outcomes if plan else {}
    return show(
        request,
        "promotion",
        promotion=promotion,
        plan=plan,
        job=(version and releases_under_way(version).order_by("pk").last()) or promotion.job,
        gates={step: list(those) for step, those in groupby(gates, lambda gate: gate.before)},
        blocking={gate.before for gate in gates if not (gate.holds or gate.can_override)},
        operations=paged(request, plan.operations.all()) if plan else None,
        conflicts=sorted(plan.conflicts if plan else [], key=lambda it: bool(it["resolution"])),
        leftovers=sorted(
            plan.leftovers if plan else [], key=lambda it: it["id"] in promotion.waivers
        ),
        can_waive=promotion.state in Promotion.UNAPPLIED and request.user.has_role(Role.APPROVER),
        can_edit=promotion.state in Promotion.UNAPPLIED and request.user.has_role("operator"),
        outcomes={name: len(ids) for name, ids in outcomes.items()},
        held_back=ChangeRow.objects.filter(pk__in=outcomes.get(Outcome.HELD_BACK, [])[:PAGE_SIZE]),
        by_hand=hand_over_of(version) if version else None,
        warnings=release_warnings(version) if version else [],
        terms_role=Role.APPROVER if promotion.approved_by_id else Role.OPERATOR,
        releasing_role=releasing_role(promotion.vdisk),
        is_held_by_override=version and releases.is_held_by_override(version),
        booting=version and version.vdisk.booting(),
        events=events[:PAGE_SIZE],
    )


@page
def operation(request: Request, id: int, row: int) -> HttpResponse:
    promotion = find(request.user, Promotion, id)
    shown = find(request.user, OperationRow, row)
    if shown.plan != promotion.plan:
        raise NotFound("That operation belongs to an earlier plan. Open the promotion again.")
    exact = operations_of(shown.plan)[shown.plan.operations.filter(pk__lt=row).count()]
    return show(
        request,
        "detail",
        row=shown,
        detail=detail_of(exact.address, exact.before, exact.after),
        back=url_of("promotion", id),
        back_text=promotion.title,
    )


@action
def take_step(request: Request, id: int, step: str) -> str:
    user, form = request.user, request.POST
    promotion = find(user, Promotion, id)
    overrides = {gate: reason for gate, reason in _prefixed(form, "override-").items() if reason}
    match step:
        case "plan":
            actions.plan_again(user, promotion)
        case "resolve":
            actions.resolve(user, promotion, _resolutions(form))
        case "waive":
            actions.waive(user, promotion, form.get("leftover", ""), form.get("reason", ""))
        case "approve":
            actions.approve(user, promotion, form.get("digest", ""), overrides)
        case "apply":
            actions.apply(user, promotion)
        case "tick":
            actions.tick_step(user, promotion, form.get("step", ""))
        case "release":
            at = optional_moment(form.get("at"))
            if "snapshot" in form:
                releases.require_as_shown(promotion.version, optional_number(form.get("snapshot")))
            releases.release_promotion(user, promotion, form.get("access", ""), overrides, at)
        case "terms":
            window = optional_moment(form.get("opens")), optional_moment(form.get("closes"))
            change_control.set_terms(user, promotion, form.get("ticket", ""), *window)
        case "comment":
            change_control.comment(user, promotion, form.get("text", ""))
        case "roll-back":
            rollbacks.roll_back_promotion(user, promotion)
        case "discard":
            actions.discard(user, promotion)
        case _:
            raise NotFound("A promotion has no such step. Open its page again.")
    return url_of("promotion", id)


def _prefixed(form: QueryDict, prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): str(form[name]) for name in form if name.startswith(prefix)}


def _resolutions(form: QueryDict) -> dict[str, Resolution]:
    chosen, typed = _prefixed(form, "choice-"), _prefixed(form, "text-")
    if not set(chosen.values()) <= set(Choice):
        raise Invalid("Choose ours, theirs or a typed value for each conflict.")
    return {
        id: Resolution(Choice(choice), typed.get(id, "") if choice == Choice.TYPED else "")
        for id, choice in chosen.items()
    }


urlpatterns = [
    path("promotions", promotions, name="promotions"),
    path("promotions/<int:id>", promotion, name="promotion"),
    path("promotions/<int:id>/operations/<int:row>", operation, name="operation"),
    path("promotions/<int:id>/<slug:step>", take_step, name="promotion_step"),
]
