"""Reading PVS, and changing it so that the change is recorded whatever happens to us."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from django.db import connection

from portal.actions.checks import require_changes_allowed
from portal.actions.farms import save_self_test
from portal.actions.mirror import mirror_farm
from portal.actions.mirror_versions import creation
from portal.errors import Refused
from portal.models import VDisk, Version
from workers.remote import images, pvs, writing
from workers.remote.farm_state import VersionRef
from workers.run import Run


def ref(version: Version) -> VersionRef:
    return VersionRef(version.vdisk.pvs_id, version.number, version.created)


def refresh(run: Run, only: VDisk | None) -> None:
    with connection.cursor() as cursor:  # one clock for all workers
        cursor.execute("SELECT clock_timestamp()")
        (read_at,) = cursor.fetchone()
    report = pvs.read_farm(run.server, only.pvs_id if only else None)
    with run.writing():
        run.farm.refresh_from_db()
        mirror_farm(run.farm, asdict(report), read_at, only)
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
def scratch(run: Run) -> Iterator[str]:
    """A token for work on the server. After a failure, the runner cleans up by it."""
    token = secrets.token_hex(8)
    run.intend(token=token)
    yield token
    with run.uncancellable():
        images.clean_up(run.server, token)
    run.intend(token=None)


def self_test(run: Run) -> None:
    server = run.farm.server
    assert server
    run.step(f"Self-testing {server} on a scratch hive")
    with scratch(run) as token:
        checks = writing.self_test(run.server, token)
    with run.writing():
        save_self_test(run.job, server, [asdict(check) for check in checks])
