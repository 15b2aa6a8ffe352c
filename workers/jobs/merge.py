"""Merge a vDisk's versions into one in Test, and follow PVS's task to its end."""

import time
from itertools import count

from portal.actions.mirror_versions import merging
from portal.errors import Refused
from workers.remote import pvs
from workers.run import Cancelled, Run
from workers.steps.capturing import final_snapshot
from workers.steps.farm import changing, ref, refresh
from workers.steps.versions import confirmed_version

LONGEST_PAUSE_SECONDS = 30


def main(run: Run) -> None:
    top = confirmed_version(run)
    if missing := run.vdisk.live_versions().filter(is_merged_away=False, snapshot_is_final=False):
        for version in missing:
            final_snapshot(run, version)
        confirmed_version(run)
    run.step(f"Merging {run.vdisk}", until=1)
    with changing(run, merging(run.vdisk)):
        task = pvs.start_merge(run.server, ref(top), run.job.parameters["step"] == "merge-to-base")
    if task:
        run.intend(change=merging(run.vdisk))
        try:
            _follow(run, task)
        except Cancelled:
            with run.uncancellable():
                pvs.stop_task(run.server, task)
            raise
        refresh(run, run.vdisk)
        run.intend(change=None)
    merged = run.vdisk.live_versions().filter(number__gt=top.number, is_merge=True).first()
    if merged is None or merged.is_merging:
        raise Refused("PVS shows no finished merge. Look at the vDisk in the PVS console.")
    run.log(f"{merged} waits in {merged.access}. Boot a test device from it, then release it.")


def _follow(run: Run, task: int) -> None:
    run.log(f"PVS merges as task {task}")
    for attempt in count(1):
        status = pvs.read_task(run.server, task)
        if status.state == "cancelled":
            raise Refused("The merge was cancelled in the PVS console. Start it again if need be.")
        if status.error:
            raise Refused(
                f"The merge failed in PVS ({status.error}). Check the store's free space and the "
                "server's Application event log, then merge again."
            )
        if status.state == "ended":
            return
        for _ in range(min(attempt, LONGEST_PAUSE_SECONDS)):
            run.progress(status.percent / 100)
            time.sleep(1)
