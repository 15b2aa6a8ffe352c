"""Store the contents of a change set's files, which PVS will merge away in time."""

from portal.changes.model import Kind
from portal.models import ChangeSet
from portal.queries.images import picks_of
from workers.run import Run
from workers.steps.contents import keep_contents


def main(run: Run) -> None:
    change_set = run.subject(ChangeSet, "change_set")
    comparison = change_set.comparison
    files = picks_of(comparison, change_set.changes().filter(kind=Kind.FILE))
    keep_contents(run, comparison.after.version, [pick.change for pick in files])
