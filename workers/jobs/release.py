"""Raise a version's access, after capturing what is about to be released."""

import time
from datetime import datetime, timedelta
from itertools import count
from typing import cast

from django.conf import settings
from django.utils import timezone

from portal.actions.comparisons import compare_snapshots
from portal.actions.mirror_versions import access_change, override_change
from portal.actions.releases import check_releasable, is_held_by_override
from portal.errors import Refused
from portal.models import Access, Snapshot, Version
from portal.models.text import spell_time
from portal.queries.copies import copy_made_as
from portal.queries.gates.gate import require, some_of
from portal.queries.gates.release import release_gates
from portal.queries.lookup import releasing_role
from portal.queries.stores import is_replicating
from workers.remote import farm_state, pvs
from workers.run import Run
from workers.steps.assigning import assign_released
from workers.steps.capturing import capture, final_snapshot
from workers.steps.farm import changing, ref, refresh
from workers.steps.replicating import replicate

LONGEST_PAUSE_SECONDS = 15
LATEST_START = timedelta(hours=1)


def main(run: Run) -> None:
    _require_still_wanted(run)
    run.step(f"Reading {run.vdisk}", until=0.05)
    refresh(run, run.vdisk)
    if not is_held_by_override(run.subject(Version, "version")):
        _release(run, run.subject(Version, "version"), run.job.parameters["access"])
    version = run.subject(Version, "version")
    is_held = is_held_by_override(version)
    # Without the override, devices would boot the bad version for as long as this one is pending.
    then = "Then release it again, to clear the override." if is_held else ""
    _await_replication(run, version, f"It is released, and pending until then. {then}".strip())
    if is_held_by_override(version):
        if version.is_pending or version != run.vdisk.top_released():
            raise Refused(
                f"Devices would not boot {version} yet, so the override stays. "
                "Release it again once PVS no longer holds it as pending."
            )
        run.step("Clearing the override")
        with changing(run, override_change(None)):
            pvs.clear_override(run.server, run.vdisk.pvs_id)
    elif override := run.vdisk.override():
        run.log(f"An override stands, so production devices go on booting {override}.")
    if copy := copy_made_as(version):
        assign_released(run, copy, version)


def _require_still_wanted(run: Run) -> None:
    """Much can change before a scheduled release is due."""
    asker, due = run.job.created_by, run.job.parameters["due"]
    if not (asker and asker.is_active and asker.has_role(releasing_role(run.vdisk))):
        raise Refused(f"{asker} may no longer release this. Ask someone who may.")
    if due and timezone.now() > (moment := datetime.fromisoformat(due)) + LATEST_START:
        raise Refused(
            f"It was due at {spell_time(moment)}, and could not start within an hour of that. "
            "Nothing was released. Choose a new time."
        )


def _release(run: Run, version: Version, access: str) -> None:
    check_releasable(version, access)
    is_gated = access == Access.PRODUCTION and bool(version.promotion or run.vdisk.is_protected)
    if copy_made_as(version) and version.parent:  # a copy's base is new to the other servers too
        _await_replication(
            run, version.parent, "Nothing was released. Release it again afterwards."
        )
    if is_gated:
        _await_replication(run, version, "Nothing was released. Release it again afterwards.")
        if version.parent and not version.parent.deleted_at:
            final_snapshot(run, version.parent)
    snapshot = capture(run, version)
    version = run.subject(Version, "version")
    overrides, is_emergency = run.job.parameters["overrides"], bool(run.job.parameters["emergency"])
    require(
        release_gates(version, access, run.job.created_by, overrides, is_emergency=is_emergency)
    )
    if is_gated and not is_emergency:
        _require_reviewed(run, snapshot)
    run.step(f"Releasing {version} to {access}")
    with changing(run, access_change(version, access)):
        pvs.release_version(run.server, ref(version), cast(farm_state.Access, access))


def _require_reviewed(run: Run, snapshot: Snapshot) -> None:
    """Whoever asked has accepted only what the portal showed them. Without that, it is flagged."""
    seen = Snapshot.objects.filter(pk=run.job.parameters["reviewed"]).first()
    if seen and seen != snapshot and (unseen := compare_snapshots(seen, snapshot).beyond_noise):
        raise Refused(
            f"{snapshot} holds {unseen:,} changes that had not been captured when its release was "
            "asked for. Review them on the version's page, then release it again."
        )


def _await_replication(run: Run, version: Version, consequence: str) -> None:
    version.refresh_from_db()
    if version.lagging_servers and is_replicating(run.vdisk):
        for problem in replicate(run):
            run.log(problem)
    deadline = time.monotonic() + settings.REPLICATION_WAIT_SECONDS
    for attempt in count():
        version.refresh_from_db()
        if version.is_replicated or version.deleted_at:
            return
        lagging = some_of(version.lagging_servers) or "every server"
        if time.monotonic() > deadline:
            raise Refused(f"Copy {version.file_name} to {lagging}. {consequence}")
        if attempt == 0:
            run.step(f"Waiting for {version.file_name} to reach {lagging}")
        for _ in range(min(2**attempt, LONGEST_PAUSE_SECONDS * 2)):
            time.sleep(0.5)
            run.check()
        refresh(run, run.vdisk)
