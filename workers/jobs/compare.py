from portal.actions.comparisons import compare_snapshots
from portal.models import Comparison
from workers.run import Run


def main(run: Run) -> None:
    comparison = run.subject(Comparison, "comparison")
    run.step(f"Comparing {comparison}", until=1)
    compare_snapshots(comparison.before, comparison.after)
