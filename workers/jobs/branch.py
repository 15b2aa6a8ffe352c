"""Copy a version into the first vDisk of a new lineage, and prove the copy by a fresh capture."""

from portal.actions.branches import adopt_branch, check_branchable
from portal.errors import Refused
from portal.models import Access
from portal.models.stores import Copy
from portal.plans.verify import verify
from portal.queries.images import image_of
from workers.remote import stores
from workers.run import Run
from workers.steps.capturing import capture
from workers.steps.copying import copy_version
from workers.steps.farm import ref, refresh


def main(run: Run) -> None:
    run.step(f"Reading {run.vdisk}", until=0.05)
    refresh(run, run.vdisk)
    copy = run.subject(Copy, "copy")
    check_branchable(copy.source.version)
    copy.settings = stores.read_settings(run.server, run.vdisk.pvs_id)
    base = copy_version(run, copy, run.vdisk.site)
    snapshot = capture(run, base, deep=True)
    if mismatches := verify(image_of(copy.source), image_of(snapshot), []):
        raise Refused(
            f"The copy differs from {copy.source} in {len(mismatches):,} places, first at "
            f"{mismatches[0].path}. Run a deep scan of {copy.source}, then branch again."
        )
    run.step(f"Enabling {copy}", until=1)
    stores.assign(run.server, [], {}, ref(base), Access.PRODUCTION)
    with run.writing():
        copy.save(update_fields=["settings"])
        adopt_branch(run.job, copy)
        run.intend(copy=None)
