from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.urls import path

from portal.actions import change_sets, comparisons, promotions
from portal.actions.audit import writing
from portal.changes.model import Class
from portal.models import ChangeRow, ChangeSet, Comparison, User, VDisk, Version
from portal.queries.bundles import groups_of, level_of, unfold
from portal.queries.changes import comparing_job, filter_changes, versions_of
from portal.queries.details import detail_of
from portal.queries.images import exact_change
from portal.queries.lookup import find, visible
from portal.queries.picks import PICKABLE, Selection, split_units
from portal.queries.suggestions import environments_of
from portal.web import id_ranges
from portal.web.base import (
    PAGE_SIZE,
    Request,
    action,
    number,
    optional_number,
    page,
    paged,
    show,
    url_of,
)

ROWS_UNFOLDED = 400


@action
def compare(request: Request) -> str:
    before, after = (
        find(request.user, Version, number(request.POST.get(side))) for side in ("before", "after")
    )
    comparison, _ = comparisons.request_comparison(request.user, before, after)
    return url_of("comparison", comparison.pk)


@page
def comparison(request: Request, id: int) -> HttpResponse:
    comparison = find(request.user, Comparison, id)
    if not comparison.is_ready:
        return show(request, "comparing", comparison=comparison, job=comparing_job(comparison))
    changes, is_tree = _filtered(comparison, request.GET), request.GET.get("by") == "path"
    groups = groups_of(changes)
    if not is_tree:
        unfold(groups, PAGE_SIZE, ROWS_UNFOLDED)
    carry = comparison.changes.filter(change_class=Class.CARRY)
    shown_version = optional_number(request.GET.get("version"))
    return _show_rows(
        request,
        "comparison",
        comparison,
        shown_class=request.GET.get("class", Class.CARRY),
        shown_version=shown_version,
        classes=[(name, comparison.counts.get(name, 0)) for name in Class],
        is_filtered=bool(shown_version or request.GET.get("q")),
        is_across=environments_of(comparison) is not None,
        is_tree=is_tree,
        groups=groups,
        level=level_of(changes, [], 0, PAGE_SIZE) if is_tree else None,
        listed=[id for group in groups for id in group.ids],
        carry=carry.values_list("pk", flat=True),
        targets=_targets(request.user, comparison),
    )


@page
def group(request: Request, id: int, first: int) -> HttpResponse:
    """The next rows of the group that holds the change `first`."""
    comparison, name = (
        find(request.user, Comparison, id),
        find(request.user, ChangeRow, first).group,
    )
    rows = paged(request, _filtered(comparison, request.GET).filter(group=name))
    return _show_rows(request, "parts/group_rows", comparison, page=rows)


@page
def subtree(request: Request, id: int, first: int, depth: int) -> HttpResponse:
    """What lies in the key or folder that is `depth` names along the path of the change `first`."""
    comparison = find(request.user, Comparison, id)
    top = find(request.user, ChangeRow, first).path.split("\\")[:depth]
    skip = optional_number(request.GET.get("after")) or 0
    level = level_of(_filtered(comparison, request.GET), top, skip, PAGE_SIZE)
    return _show_rows(request, "parts/subtree", comparison, level=level, level_url=request.path)


@page
def check_pick(request: Request, id: int) -> HttpResponse:
    comparison = find(request.user, Comparison, id)
    warnings = split_units(comparison, _picked(request, comparison))
    return show(request, "parts/splits", warnings=warnings)


@action
def pick(request: Request, id: int) -> str:
    user, form = request.user, request.POST
    comparison = find(user, Comparison, id)
    take = Selection(_picked(request, comparison))
    with writing():
        change_set, _ = change_sets.create_change_set(user, form.get("title", ""), comparison, take)
        if not form.get("vdisk"):
            return url_of("change_set", change_set.pk)
        vdisk = find(user, VDisk, number(form.get("vdisk")))
        promotion, _ = promotions.create_promotion(user, [change_set], vdisk, False)
    return url_of("promotion", promotion.pk)


@page
def change(request: Request, id: int) -> HttpResponse:
    row = find(request.user, ChangeRow, id)
    exact = exact_change(row)
    return show(
        request,
        "detail",
        row=row,
        detail=detail_of(exact.address, exact.before, exact.after),
        back=url_of("comparison", row.comparison_id),
        back_text=row.comparison,
    )


@page
def change_set(request: Request, id: int) -> HttpResponse:
    change_set = find(request.user, ChangeSet, id)
    return show(
        request,
        "change_set",
        change_set=change_set,
        changes=paged(request, change_set.changes()),
        versions=versions_of(change_set.comparison),
        warnings=split_units(change_set.comparison, change_set.picked),
        targets=_targets(request.user, change_set.comparison),
    )


def _filtered(comparison: Comparison, query: QueryDict) -> QuerySet[ChangeRow]:
    change_class, version = query.get("class", Class.CARRY), optional_number(query.get("version"))
    return filter_changes(comparison.changes.all(), change_class, query.get("q", ""), version)


def _picked(request: Request, comparison: Comparison) -> list[int]:
    return id_ranges.parse(request.POST.get("picked", ""), sum(comparison.counts.values()))


def _show_rows(
    request: Request, template: str, comparison: Comparison, **context: object
) -> HttpResponse:
    is_operator = request.user.has_role("operator")
    return show(
        request,
        template,
        200,
        comparison=comparison,
        versions=versions_of(comparison),
        is_operator=is_operator,
        can_pick=is_operator and request.GET.get("class", Class.CARRY) in PICKABLE,
        **context,
    )


def _targets(user: User, comparison: Comparison) -> list[VDisk]:
    """Where these changes could go: the lineage's next environment first."""
    source = comparison.after.version.vdisk
    position = source.environment.position if source.environment else 0
    vdisks = visible(user, VDisk).filter(deleted_at=None, is_retired=False).exclude(pk=source.pk)
    return sorted(
        vdisks.exclude(lineage=None).select_related("environment").order_by("environment", "name"),
        key=lambda it: (
            it.lineage_id != source.lineage_id,
            bool(it.environment and it.environment.position <= position),
        ),
    )


urlpatterns = [
    path("compare", compare, name="compare"),
    path("comparisons/<int:id>", comparison, name="comparison"),
    path("comparisons/<int:id>/groups/<int:first>", group, name="group"),
    path("comparisons/<int:id>/subtrees/<int:first>/<int:depth>", subtree, name="subtree"),
    path("comparisons/<int:id>/check", check_pick, name="check_pick"),
    path("comparisons/<int:id>/pick", pick, name="pick"),
    path("changes/<int:id>", change, name="change"),
    path("change-sets/<int:id>", change_set, name="change_set"),
]
