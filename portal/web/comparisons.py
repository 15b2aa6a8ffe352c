from django.db.models import Q, QuerySet
from django.http import HttpResponse, QueryDict
from django.urls import path

from portal.actions import comparisons, promotions
from portal.actions.audit import writing
from portal.changes.model import Class
from portal.models import ChangeRow, ChangeSet, Comparison, Job, JobKind, User, VDisk, Version
from portal.queries.changes import filter_changes, grouped
from portal.queries.details import detail_of
from portal.queries.images import exact_change
from portal.queries.lookup import find, visible
from portal.web.base import PAGE_SIZE, Request, action, number, page, paged, show, url_of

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
        jobs = Job.objects.filter(kind=JobKind.COMPARE, parameters__comparison=id)
        return show(request, "comparing", comparison=comparison, job=jobs.last())
    return show(
        request,
        "comparison",
        comparison=comparison,
        shown_class=request.GET.get("class", Class.CARRY),
        classes=[(name, comparison.counts.get(name, 0)) for name in Class],
        groups=grouped(_filtered(comparison, request.GET), PAGE_SIZE, ROWS_UNFOLDED),
        can_pick=_can_pick(request),
        targets=_targets(request.user, comparison),
    )


@page
def group(request: Request, id: int, first: int) -> HttpResponse:
    """The next rows of the group that begins with the change `first`."""
    changes = _filtered(find(request.user, Comparison, id), request.GET)
    rows = paged(request, changes.filter(group=find(request.user, ChangeRow, first).group))
    return show(
        request,
        "parts/change_rows",
        rows=rows.rows,
        after=rows.next,
        more_url=request.path if rows.next else None,
        can_pick=_can_pick(request),
    )


@action
def pick(request: Request, id: int) -> str:
    """A row that was shown counts by its own box; one that was not, by its group's."""
    user, form = request.user, request.POST
    comparison = find(user, Comparison, id)
    firsts, shown, ticked = (
        [number(text) for text in form.getlist(name)] for name in ("group", "shown", "change")
    )
    groups = comparison.changes.filter(pk__in=firsts).values("group")
    picked = _filtered(comparison, form).filter(
        Q(pk__in=ticked) | Q(group__in=groups) & ~Q(pk__in=shown)
    )
    with writing():
        change_set, _ = comparisons.create_change_set(
            user, form.get("title", ""), comparison, list(picked.values_list("pk", flat=True))
        )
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
        targets=_targets(request.user, change_set.comparison),
    )


def _filtered(comparison: Comparison, query: QueryDict) -> QuerySet[ChangeRow]:
    changes = comparison.changes.all()
    return filter_changes(changes, query.get("class", Class.CARRY), query.get("q", ""))


def _can_pick(request: Request) -> bool:
    is_carry = request.GET.get("class", Class.CARRY) == Class.CARRY
    return is_carry and request.user.has_role("operator")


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
    path("comparisons/<int:id>/pick", pick, name="pick"),
    path("changes/<int:id>", change, name="change"),
    path("change-sets/<int:id>", change_set, name="change_set"),
]
