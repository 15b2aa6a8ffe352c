"""Copying a version into a new vDisk, and removing such a copy again."""

import re
from collections.abc import Iterable

from portal.actions.checks import require_changes_allowed, require_live
from portal.actions.copies import note, note_copied
from portal.actions.mirror_versions import VDISK_REMOVAL
from portal.errors import Refused
from portal.models import Server, VDisk, Version
from portal.models.stores import Copy
from portal.queries.servers import wait_before_mounting, wait_for_capture_server
from workers.remote import stores
from workers.remote.errors import RemoteError
from workers.run import Run
from workers.steps.farm import changing, ref, refresh


def copy_version(run: Run, copy: Copy, site: str) -> Version:
    """Gives the base of the new vDisk, which is disabled. The job goes on with that vDisk.

    The intent `copy` stays until the caller has a use for the vDisk, so a failure removes it.
    """
    source, server = copy.source.version, run.host
    require_live(source)
    require_changes_allowed(run.farm)
    run.heed(wait_before_mounting(run.job) or wait_for_capture_server(server))  # to verify it
    run.step(f"Copying {source} to {copy.store}", until=0.4)
    holder = _holder_of(source, server)
    assert source.vdisk.store
    run.move_to(server)  # no other has the copy yet
    at_source, here = run.connect(holder), run.server
    files = stores.read_chain(at_source, ref(source))
    folders = stores.read_folders(at_source, source.vdisk.store.name, [holder.name])

    copy.server = server
    with run.writing():
        copy.save(update_fields=["server"])
        run.intend(copy=str(copy.pk))
    stores.flatten(here, _new(copy), reach(holder, folders[holder.name], server), files)
    with run.uncancellable():
        text = f"Copy of {source}"[:200]
        id = stores.register(here, _new(copy), files, site, text, copy.settings)
        refresh(run, None)
        vdisk = run.farm.vdisks.get(pvs_id=id)
        with run.writing():
            run.need(vdisk.lock)
            note_copied(run.job, copy, vdisk)
            _go_on_with(run, vdisk)
    return vdisk.live_versions().get()


def reach(holder: Server, folder: str, reader: Server) -> stores.Source:
    """A folder of one server, as another gets at it: through the drive's administrative share."""
    if holder != reader:
        has_fqdn = holder.fqdn.casefold().startswith(f"{holder.name.casefold()}.")
        host = holder.fqdn if has_fqdn else holder.name
        folder = re.sub(r"\A([A-Za-z]):", lambda drive: rf"\\{host}\{drive[1]}$", folder)
    return stores.Source(folder, stores.Account(holder.farm.username, holder.farm.password))


def remove_copy(run: Run, copy: Copy) -> bool:
    """Safe to repeat. False if it stays, since devices use it."""
    vdisk = copy.vdisk
    if vdisk:
        with run.writing():
            _go_on_with(run, vdisk)
    versions = list(vdisk.live_versions()) if vdisk else []
    run.log(f"Removing the copy {copy}")
    with changing(run, VDISK_REMOVAL):
        conn = run.connect(copy.server) if copy.server else run.server
        is_gone = stores.remove_copy(conn, _new(copy), vdisk.pvs_id if vdisk else "")
    if is_gone and vdisk:
        _remove_replicas(run, copy, versions)
        with run.writing():
            Copy.objects.filter(pk=copy.pk).update(vdisk=None, assignments={})
            note(run.job, copy, "vdisk.removed", f"Removed the copy {vdisk}")
        copy.refresh_from_db()
    return is_gone


def prepare_promotion(run: Run, copy: Copy) -> Version:
    """For the apply job, which starts on the vDisk that the copy is to replace."""
    old = run.vdisk
    if stores.read_settings(run.server, old.pvs_id) != copy.settings:
        raise Refused(f"The settings of {old} have changed since this was planned. Plan again.")
    if copy.vdisk and not remove_copy(run, copy):
        raise Refused(f"Devices use {copy}, left from the last attempt. Assign them elsewhere.")
    return copy_version(run, copy, old.site)


def _remove_replicas(run: Run, copy: Copy, versions: Iterable[Version]) -> None:
    """PVS deletes the files of one server only."""
    for server in run.farm.servers.exclude(pk=copy.server_id or 0):
        files = [it.file_name for it in versions if it.replicas.get(server.name) in _PRESENT]
        try:
            if files:
                stores.remove_replicas(run.connect(server), _new(copy), files)
        except RemoteError as error:
            run.log(f"Delete {', '.join(files)} from {copy.store} on {server} by hand. {error}")


_PRESENT = ("current", "stale", "unreachable")


def _holder_of(version: Version, preferred: Server) -> Server:
    chain = version.vdisk.live_versions().filter(number__lte=version.number)
    needed = [it for it in chain if it == version or not it.is_merged_away]
    for server in sorted(version.vdisk.farm.servers.all(), key=lambda it: it != preferred):
        if all(it.replicas.get(server.name) == "current" for it in needed):
            return server
    raise Refused(f"No server has all the files of {version}. Replicate its store, then sync.")


def _go_on_with(run: Run, vdisk: VDisk) -> None:
    run.job.vdisk = vdisk
    run.job.save(update_fields=["vdisk"])


def _new(copy: Copy) -> stores.NewVDisk:
    staging, marker = f"pvs-portal-copy-{copy.pk}", f"[pvs-portal copy {copy.pk}]"
    return stores.NewVDisk(copy.store, copy.name, staging, marker)
