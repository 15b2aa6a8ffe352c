"""The files in stores, and the programs that copy them.

A version's contents are its tree. Its file in a store is a small note that says which tree it
stands for, written when a script looks at the store. No host name is ever looked up.
"""

import json
import os
import re
import shutil
from pathlib import Path, PureWindowsPath
from typing import Any

from lab.calls import Caller, CallFailed, handler
from lab.farm.cmdlets import Call, cmdlet
from lab.farm.folder import LabFolder
from lab.farm.state import State, VDisk, Version

PATH_NOT_FOUND, ACCESS_DENIED, BAD_NETWORK_PATH = 3, 5, 53
COPIED, NOTHING_COPIED, ROBOCOPY_FAILED, DISKPART_FAILED = 1, 0, 16, 4
CREATE_VDISK = re.compile(r'create vdisk file="(.+)" source="(.+\.vhdx)" type=expandable\s*')


def store_folder(lab: LabFolder, server: str, store: str) -> Path:
    """A server's own files of a store, brought into line with the farm, and the farm with them."""
    folder = lab.server_folder(server) / "Stores" / store
    folder.mkdir(parents=True, exist_ok=True)
    with lab.edit() as state:
        for vdisk in state.vdisks.values():
            if (vdisk.farm, vdisk.store) == (state.servers[server].farm, store):
                for version in vdisk.versions:
                    _reconcile(state, server, vdisk, version, folder / vdisk.file_name(version))
    return folder


def _reconcile(state: State, server: str, vdisk: VDisk, version: Version, file: Path) -> None:
    written_at = version.written_at or version.created.timestamp()
    note = json.dumps({"vdisk": vdisk.name, "number": version.number, "written_at": written_at})
    if file.exists() and file.read_text() == note:
        version.copied_to[server] = version.written_at
        servers = state.servers_of(vdisk.farm)
        if all(state.copy_on(it.name, version) == "current" for it in servers):
            version.written_on = ""
    elif (copy := state.copy_on(server, version)) == "current":
        _write(file, note, written_at)
    elif copy == "stale" and not file.exists():
        _write(file, "{}", written_at - 60)


def _write(file: Path, note: str, written_at: float) -> None:
    for each in (file, file.with_suffix(".pvp")):
        each.write_text(note)
        os.utime(each, (int(written_at), written_at))


def _place(caller: Caller, text: str) -> tuple[str, Path]:
    """The server that a Windows path leads to, and the real path."""
    state, path, server = caller.lab.read(), PureWindowsPath(text), caller.server
    if share := re.fullmatch(r"\\\\(.+)\\(\w)\$", path.drive):
        server, path = share[1].upper(), PureWindowsPath(f"{share[2]}:\\", *path.parts[1:])
        if server not in state.servers or not state.servers[server].is_up:
            raise CallFailed("The network path was not found.", BAD_NETWORK_PATH)
    for store in state.farms[state.servers[server].farm].stores.values():
        if path.is_relative_to(store.path_on(server)):
            parts = path.relative_to(store.path_on(server)).parts
            return server, store_folder(caller.lab, server, store.name).joinpath(*parts)
    raise CallFailed("The system cannot find the path specified.", PATH_NOT_FOUND)


def _open(caller: Caller, text: str, exit_code: int) -> Path:
    server, path = _place(caller, text)
    if server != caller.server and server not in caller.memory.get("shares", ()):
        raise CallFailed("Access is denied.", exit_code)
    return path


@handler("New-PSDrive")
def open_folder(caller: Caller, arguments: dict[str, Any]) -> str:
    server, path = _place(caller, arguments["root"])
    if server != caller.server:  # the second hop: the WinRM logon itself gets nowhere
        state = caller.lab.read()
        farm = state.farms[state.servers[server].farm]
        if arguments["account"] != [farm.username, farm.password]:
            raise CallFailed("Access is denied.", ACCESS_DENIED)
        caller.memory.setdefault("shares", set()).add(server)
    return str(path)


@handler("robocopy")
def robocopy(caller: Caller, arguments: dict[str, Any]) -> int:
    *folders, name = (word for word in arguments["words"] if not word.startswith("/"))
    source, target = (_open(caller, folder, ROBOCOPY_FAILED) / name for folder in folders)
    if not source.exists():
        return NOTHING_COPIED
    shutil.copy2(source, target)
    caller.lab.log(caller.server, "change", "robocopy", arguments)
    return COPIED


@handler("diskpart")
def diskpart(caller: Caller, arguments: dict[str, Any]) -> int:
    script = _open(caller, arguments["words"][1], DISKPART_FAILED)
    command = CREATE_VDISK.fullmatch(script.read_text())
    if not command:
        raise CallFailed("The arguments specified for this command are not valid.", DISKPART_FAILED)
    target, source = (_open(caller, path, DISKPART_FAILED) for path in command.groups())
    note = json.loads(source.read_text())
    vdisk = caller.lab.read().vdisks[note["vdisk"]]
    parents: list[Version] = []
    for version in (it for it in vdisk.versions if it.number <= note["number"]):
        kept = {"base": 0, "merge_base": 0, "merge": 1}.get(version.kind)
        parents = [*parents[:kept], version]
    if not all(source.with_name(vdisk.file_name(it)).exists() for it in parents[:-1]):
        raise CallFailed("The chain of virtual hard disks is broken.", DISKPART_FAILED)
    shutil.copyfile(source, target)
    return 0


@cmdlet("Update-PvsInventory", changes=True)
def update_inventory(call: Call) -> None:
    for server in call.servers:
        for store in call.farm.stores:
            store_folder(call.caller.lab, server.name, store)
