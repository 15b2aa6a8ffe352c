"""File contents that a plan will need, and that no capture kept."""

from collections.abc import Iterable

from portal.changes.model import Change, FileState, Kind
from portal.models import Version
from portal.queries.images import StoredContents
from workers.remote import images
from workers.run import Run
from workers.steps.farm import refresh
from workers.steps.transfer import fetch, mounted


def keep_contents(run: Run, version: Version, changes: Iterable[Change]) -> None:
    """Fetch from `version` what the changes lead to. What is gone blocks the plan, by name."""
    wanted = {
        change.after.sha256: change.address.path
        for change in changes
        if change.kind == Kind.FILE and isinstance(change.after, FileState) and change.after.sha256
    }
    for sha256 in StoredContents().find(list(wanted)):
        del wanted[sha256]
    if not wanted:
        return
    refresh(run, version.vdisk)
    version.refresh_from_db()
    if version.deleted_at:
        run.log(f"{version} is gone from PVS, and with it the contents of {len(wanted):,} files.")
        return
    with mounted(run, version) as (token, _):
        run.step(f"Fetching {len(wanted):,} files")
        paths = list(wanted.values())
        files = images.hash_files(run.server, token, paths, paths).values()
        same = [it for it in files if not isinstance(it, int) and it.sha256 in wanted]
        fetch(run, token, same)
    if len(same) < len(wanted):
        run.log(f"{len(wanted) - len(same):,} files of {version} have changed since its capture.")
