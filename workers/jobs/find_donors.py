from portal.models import DonorSearch
from workers.run import Run
from workers.steps.donors import search_donors
from workers.steps.farm import refresh


def main(run: Run) -> None:
    run.step(f"Reading {run.vdisk}")
    refresh(run, run.vdisk)
    search_donors(run, run.subject(DonorSearch, "search"))
