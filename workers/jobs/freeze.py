"""Store the contents of a change set's files, which PVS will merge away in time."""

import json
from dataclasses import asdict

from portal.actions.store import store_bytes
from portal.changes.model import Kind
from portal.models import ChangeSet
from portal.plans.leftovers import clear
from portal.queries.images import StoredContents, picks_of
from portal.queries.values import values_of
from workers.run import Run
from workers.steps.contents import keep_contents


def main(run: Run) -> None:
    change_set = run.subject(ChangeSet, "change_set")
    comparison, version = change_set.comparison, change_set.comparison.after.version
    files = [it.change for it in picks_of(comparison, change_set.changes().filter(kind=Kind.FILE))]
    keep_contents(run, version, files)
    run.step("Searching the files for the source's values", until=1)
    cleared = clear(files, StoredContents(), values_of(version.vdisk))
    change_set.cleared = store_bytes(json.dumps(asdict(cleared)).encode())
    with run.writing():
        change_set.save(update_fields=["cleared"])
