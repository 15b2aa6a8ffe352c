"""Bring the class and the text of all that is stored into line with the rules."""

from portal.actions.comparisons import compare_snapshots
from portal.actions.planning import mask_again
from portal.models import Comparison, Plan, Promotion
from workers.run import Run


def main(run: Run) -> None:
    ready = Comparison.objects.exclude(blob=None).select_related("before", "after")
    comparisons = list(ready.order_by("-pk"))
    run.step(f"Checking {len(comparisons):,} comparisons, the newest first", until=0.9)
    for done, comparison in enumerate(comparisons, start=1):
        compare_snapshots(comparison.before, comparison.after)
        run.progress(done / len(comparisons))
    run.step("Masking earlier plans", until=1)
    for plan in Plan.objects.filter(pk__in=Promotion.objects.values("plan")).iterator(10):
        mask_again(plan)
        run.check()
