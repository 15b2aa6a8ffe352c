"""Answers the calls that Native.cs, beside this file, forwards from PowerShell.

A request is its length, then tagged items: the function's name and its arguments. A reply is a
status, a number, and a length followed by that many bytes.

A fault at one of these functions, set before the script starts, fails it with the fault's Win32
code or else hangs it.
"""

import logging
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.calls import Caller, handler
from lab.win32 import files, registry
from lab.win32.machine import machine
from lab.win32.process import Process
from lab.win32.status import WRAPPED_ERROR, Refused, Status, win32_error

logger = logging.getLogger(__name__)

LENGTH, NUMBER, REPLY = struct.Struct("<I"), struct.Struct("<q"), struct.Struct("<IqI")

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "AdjustTokenPrivileges": Process.enable_privilege,
    "RtlNtStatusToDosError": lambda _, status: win32_error(status),
    "NtClose": Process.close,
    "NtQuerySecurityObject": Process.query_security,
    "NtSetSecurityObject": Process.set_security,
    "RegLoadKey": registry.load_key,
    "RegUnLoadKey": registry.unload_key,
    "NtOpenKeyEx": registry.open_key,
    "NtCreateKey": registry.create_key,
    "NtQueryKey": registry.query_key,
    "NtEnumerateKey": registry.enumerate_key,
    "NtEnumerateValueKey": registry.enumerate_value,
    "NtRenameKey": registry.rename_key,
    "NtDeleteKey": registry.delete_key,
    "NtFlushKey": registry.flush_key,
    "NtQueryValueKey": registry.query_value,
    "NtSetValueKey": registry.set_value,
    "NtDeleteValueKey": registry.delete_value,
    "NtCreateFile": files.create_file,
    "NtQueryDirectoryFile": files.query_directory,
    "NtQueryInformationFile": files.query_information,
    "NtSetInformationFile": files.set_information,
    "NtFsControlFile": files.control,
    "NtReadFile": files.read_file,
    "NtWriteFile": files.write_file,
    "NtFlushBuffersFile": files.flush_buffers,
}


@handler("Connect-Win32")
def connect(caller: Caller, arguments: dict[str, Any]) -> None:
    """Listen for this process's calls, on a socket that spares them the cost of JSON."""
    listener = caller.on_exit.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(arguments["socket"])
    listener.listen()
    process = Process(machine(caller.lab, caller.server))
    thread = threading.Thread(target=_serve, args=(listener, process), daemon=True)
    thread.start()
    caller.on_exit.callback(Path(arguments["socket"]).unlink, missing_ok=True)
    caller.on_exit.callback(thread.join)
    caller.on_exit.callback(listener.shutdown, socket.SHUT_RDWR)


def _serve(listener: socket.socket, process: Process) -> None:
    computer = process.machine
    # Asking for a fault reads the lab's state, which is too slow to do at every call.
    faulty = {fault.at for fault in computer.lab.read().faults}
    with suppress(OSError), listener.accept()[0] as connection, connection.makefile("rb") as stream:
        while len(header := stream.read(LENGTH.size)) == LENGTH.size:
            request = stream.read(LENGTH.unpack(header)[0])
            if len(request) < LENGTH.unpack(header)[0]:
                break
            name, *arguments = _items(request)
            fault = computer.lab.take_fault(name, computer.server) if name in faulty else None
            if fault is None:
                connection.sendall(_answer(process, name, arguments))
            elif fault.action == "fail":
                connection.sendall(REPLY.pack(WRAPPED_ERROR | (fault.code or 5), 0, 0))
            # Otherwise no reply comes, and the script waits here until it is killed.
    with computer.lock:
        process.end()


def _answer(process: Process, name: str, arguments: list[Any]) -> bytes:
    with process.machine.lock:
        process.machine.calls[name] += 1
        try:
            result = FUNCTIONS[name](process, *arguments)
            process.machine.own_disk.save()
        except Refused as refusal:
            return REPLY.pack(refusal.status, 0, 0)
        except Exception:
            logger.exception("The lab could not answer %s", name)
            return REPLY.pack(Status.INTERNAL_ERROR, 0, 0)
    match result:
        case bytes(data):
            return REPLY.pack(0, 0, len(data)) + data
        case (int(number), bytes(data)):
            return REPLY.pack(0, number, len(data)) + data
        case _:
            return REPLY.pack(0, result or 0, 0)


def _items(request: bytes) -> Iterator[Any]:
    at = 0
    while at < len(request):
        tag, (number,) = request[at : at + 1], NUMBER.unpack_from(request, at + 1)
        at += 1 + NUMBER.size
        if tag == b"n":
            yield number
        else:
            data = request[at : at + number]
            at += number
            yield data.decode("utf-16-le", "surrogatepass") if tag == b"s" else data
