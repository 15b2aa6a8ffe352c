"""The contents of a donor's file, where no capture kept them."""

from portal.actions.repairs import fetch_file
from portal.changes.model import Address, Change, FileState, Kind, Op
from portal.changes.reader import Reader
from portal.hives import Unreadable
from portal.models import Snapshot
from portal.queries.images import StoredContents, image_of
from workers.run import Later, Run
from workers.steps.contents import keep_contents


def keep_file(run: Run, snapshot: Snapshot, address: Address) -> None:
    """What cannot be had refuses the donor later, by name."""
    try:
        file = Reader(image_of(snapshot)).state(address)
    except Unreadable:
        return
    if not isinstance(file, FileState) or not file.sha256 or StoredContents().find([file.sha256]):
        return
    if snapshot.version.vdisk.farm == run.farm:
        keep_contents(run, snapshot.version, [Change(Kind.FILE, Op.ADDED, address, None, file)])
        return
    # A job mounts and cleans up on one farm only.
    with run.writing():
        job = fetch_file(run.job, snapshot, address.path)
    if job.is_active:
        raise Later(f"Waiting for the file from {snapshot}", seconds=1)
    if job.error:
        run.log(f"The file could not be fetched from {snapshot}. {job.error}")
