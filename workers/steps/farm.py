"""Reading PVS, and changing it so that the change is recorded whatever happens to us."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from django.db import connection
from django.db.models import Min

from portal.actions.checks import require_changes_allowed
from portal.actions.farms import save_self_test
from portal.actions.mirror import mirror_farm
from portal.actions.mirror_versions import creation
from portal.actions.servers import follow_server
from portal.errors import Refused
from portal.models import Server, VDisk, Version
from portal.queries.servers import wait_before_mounting, wait_for_capture_server
from workers.remote import images, pvs, writing
from workers.remote.farm_state import VersionRef
from workers.run import Run

CLOCK_SLACK = timedelta(hours=1)  # between the portal's clock and PVS's


def ref(version: Version) -> VersionRef:
    return VersionRef(version.vdisk.pvs_id, version.number, version.created)


def refresh(run: Run, only: VDisk | None) -> None:
    with connection.cursor() as cursor:  # one clock for all workers
        cursor.execute("SELECT clock_timestamp()")
        (read_at,) = cursor.fetchone()
    vdisks = run.farm.vdisks.filter(deleted_at=None, **{"pk": only.pk} if only else {})
    last_read = vdisks.aggregate(at=Min("read_at", default=read_at))["at"]
    report = pvs.read_farm(run.server, only.pvs_id if only else None, last_read - CLOCK_SLACK)
    with run.writing():
        run.farm.refresh_from_db()
        mirror_farm(run.farm, asdict(report), read_at, only)
        has_moved = follow_server(run.job, run.host)
    if has_moved:
        run.need(run.host.mount_lock)
    if only:
        only.refresh_from_db()


@contextmanager
def changing(run: Run, change: str) -> Iterator[None]:
    """The body makes one change in PVS. A read follows, which records it."""
    run.check()
    run.farm.refresh_from_db()
    require_changes_allowed(run.farm)
    run.intend(change=change)
    with run.uncancellable():
        yield
        refresh(run, run.vdisk)
    run.intend(change=None)


def new_version(run: Run, description: str) -> Version:
    with changing(run, creation(run.job)):
        created = pvs.new_version(
            run.server, run.vdisk.pvs_id, f"{description} {run.job.marker}".strip()
        )
    version = run.vdisk.live_versions().filter(number=created.number, created=created.created)
    if not version:
        raise Refused(f"Someone deleted the new version of {run.vdisk} at once. Start again.")
    return version.get()


@contextmanager
def scratch(run: Run, mounts: bool = True) -> Iterator[str]:
    """A token for work on the server. After a failure, the runner cleans up by it."""
    if mounts:
        run.heed(wait_before_mounting(run.job) or wait_for_capture_server(run.host))
    token = secrets.token_hex(8)
    run.move_to(server := run.host)
    run.intend(token=token, server=server.name)
    yield token
    with run.uncancellable():
        images.clean_up(run.server, token)
    run.intend(token=None, server=None)


def self_test(run: Run) -> Server:
    server = run.host
    run.step(f"Self-testing {server} on a scratch hive")
    with scratch(run, mounts=False) as token:
        checks = writing.self_test(run.server, token)
    with run.writing():
        save_self_test(run.job, server, [asdict(check) for check in checks])
    return server
