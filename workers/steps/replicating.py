"""Having each server that lacks a version's file fetch it from one that has it."""

import time

from django.conf import settings

from portal.actions.checks import require_changes_allowed
from portal.actions.stores import note_replicated
from portal.models import Server, Version
from portal.queries.gates.gate import some_of
from workers.remote import stores
from workers.remote.errors import RemoteError
from workers.run import Run
from workers.steps.copying import reach
from workers.steps.farm import ref, refresh

INVENTORY_SECONDS = 120  # servers look at their stores once a minute


def replicate(run: Run) -> list[str]:
    """For the job's vDisk, freshly read. Goes on past a failure, and says what each was."""
    assert run.vdisk.store
    servers = {server.name: server for server in run.farm.servers.all()}
    lagging = [it for it in run.vdisk.live_versions() if it.lagging_servers]
    if not lagging:
        run.log("Every server has every version.")
        return []
    known = sorted(servers.keys() & {name for it in lagging for name in it.replicas})
    folders = stores.read_folders(run.server, run.vdisk.store.name, known)
    problems: dict[str, str] = {}  # by server
    copied = []
    for version in lagging:
        holders = [name for name in known if version.replicas.get(name) == "current"]
        if version.is_merged_away and not holders:
            continue  # its files are gone, and the merge does without them
        for name in version.lagging_servers:
            if name in problems:
                continue  # a later version is of no use without this one
            if version.replicas[name] == "unreachable" or name not in servers:
                problems[name] = f"PVS cannot reach {name}. Start it, then replicate again."
            elif not holders:
                problems[name] = f"No server that answers has {version.file_name}. Restore it."
            else:
                source = reach(servers[holders[0]], folders[holders[0]], servers[name])
                if problem := _bring(run, version, source, servers[name]):
                    problems[name] = problem
                else:
                    copied.append((version, name))
    return [*problems.values(), *_unconfirmed(run, copied)]


def _bring(run: Run, version: Version, source: stores.Source, server: Server) -> str:
    assert run.vdisk.store
    run.farm.refresh_from_db()
    require_changes_allowed(run.farm)
    run.step(f"Replicating {version} to {server}")
    try:
        left = stores.replicate(
            run.connect(server), ref(version), run.vdisk.store.name, version.file_name, source
        )
    except RemoteError as error:
        return f"{version.file_name} did not reach {server}. {error}"
    if left:
        return f"{left[0]['name']} was not copied to {server}, since it {left[0]['reason']}."
    with run.writing():
        note_replicated(run.job, version, server.name)
    return ""


def _unconfirmed(run: Run, copied: list[tuple[Version, str]]) -> list[str]:
    deadline = time.monotonic() + min(INVENTORY_SECONDS, settings.REPLICATION_WAIT_SECONDS)
    while True:
        refresh(run, run.vdisk)
        states = dict(run.vdisk.live_versions().values_list("pk", "replicas"))
        waiting = [
            f"{version.file_name} on {server}"
            for version, server in copied
            if states.get(version.pk, {}).get(server, "current") != "current"
        ]
        if not waiting:
            return []
        if time.monotonic() > deadline:
            return [f"PVS does not count {some_of(waiting)} as current. Check its Stream Service."]
        time.sleep(5)
        run.check()
