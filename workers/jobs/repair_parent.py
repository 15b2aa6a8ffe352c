"""Clears the way for a repair: finds donors for an open version's parent, and discards it."""

from portal.actions.repairs import require_discardable
from portal.models import DonorSearch
from workers.run import Run
from workers.steps.capturing import capture
from workers.steps.donors import search_donors
from workers.steps.farm import refresh
from workers.steps.recovery import delete


def main(run: Run) -> None:
    search = run.subject(DonorSearch, "search")
    version = search.discards
    assert version
    run.step(f"Reading {run.vdisk}")
    refresh(run, run.vdisk)
    require_discardable(version)
    # Deleting comes last, so that the version stays if anything else fails.
    search_donors(run, search)
    capture(run, version)
    run.step(f"Discarding {version}", until=1)
    refresh(run, run.vdisk)
    require_discardable(version)
    delete(run, version)
