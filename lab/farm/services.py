"""Answers sc.exe, WMI, account look-ups and the live registry, for one server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lab.calls import Caller, CallFailed, handler
from lab.farm.cmdlets import Row
from lab.farm.domain import DNS_NAME, Domain, Machine, sid_of
from lab.farm.sddl import ALIASES, respell

NOT_MAPPED = "Some or all identity references could not be translated."


def _machine(caller: Caller) -> Machine:
    return Domain(caller.lab).machine(caller.server)


@contextmanager
def _changing(caller: Caller, call: str, arguments: Row) -> Iterator[Machine]:
    with Domain(caller.lab).editing(caller.server) as machine:
        yield machine
    caller.lab.log(caller.server, "change", call, arguments)


def _printed(*lines: str) -> Row:
    return {"code": 0, "lines": lines}


def _failed(function: str, code: int, text: str) -> Row:
    return {"code": code, "lines": [f"[SC] {function} FAILED {code}:", "", text, ""]}


@handler("sc.exe sdshow")
def show_descriptor(caller: Caller, arguments: Row) -> Row:
    _, name = arguments["words"]
    return _printed("", _machine(caller).services[name].sddl)


@handler("sc.exe sdset")
def set_descriptor(caller: Caller, arguments: Row) -> Row:
    """It replaces the whole descriptor, so a SACL that is left out is lost."""
    _, name, text = arguments["words"]
    if fault := caller.lab.take_fault("SetServiceObjectSecurity", caller.server):
        # Without a code, it reports a success that it did not have.
        return _failed("SetServiceObjectSecurity", fault.code, "The lab was told to fail.")
    try:
        sddl = respell(text)
    except ValueError, KeyError:
        return _failed("ConvertStringSecurityDescriptorToSecurityDescriptor", 1336, "Invalid ACL.")
    with _changing(caller, "sc.exe sdset", arguments) as machine:
        machine.services[name].sddl = sddl
    return _printed("[SC] SetServiceObjectSecurity SUCCESS")


@handler("sc.exe start")
@handler("sc.exe stop")
def control(caller: Caller, arguments: Row) -> Row:
    verb, name = arguments["words"]
    function, state, needless = {
        "start": ("StartService", "Running", 1056),
        "stop": ("ControlService", "Stopped", 1062),
    }[verb]
    if _machine(caller).services[name].state == state:
        return _failed(function, needless, f"The service is {state.lower()} already.")
    if fault := caller.lab.take_fault(function, caller.server):
        return _failed(function, fault.code, "The lab was told to fail.")
    with _changing(caller, f"sc.exe {verb}", arguments) as machine:
        machine.services[name].state = state
    return _printed("", f"SERVICE_NAME: {name}")


@handler("Get-WmiObject")
def get_wmi_object(caller: Caller, arguments: Row) -> Row | None:
    machine = _machine(caller)
    match arguments["Class"]:
        case "Win32_ComputerSystem":
            return {"Domain": DNS_NAME}
        case "Win32_OperatingSystem":
            booted_at = f"{machine.booted_at:%Y%m%d%H%M%S}.000000+000"
            return {"BuildNumber": str(machine.build), "LastBootUpTime": booted_at}
        case "Win32_Service" if named := re.fullmatch(r"Name='(\w+)'", arguments["Filter"]):
            service = machine.services.get(named[1])
            return {"State": service.state, "StartName": service.runs_as} if service else None
    raise CallFailed("Invalid class or query.")


@handler("Security.Principal.SecurityIdentifier")
def new_sid(caller: Caller, arguments: Row) -> Row:
    text: str = arguments["text"]
    sid = ALIASES.get(text) or text
    if not re.fullmatch(r"S-1(-\d+){2,}", sid):
        raise CallFailed("Value was invalid.")
    return {"Value": sid}


@handler("Security.Principal.NTAccount")
def new_account(caller: Caller, arguments: Row) -> Row:
    return {"Value": arguments["text"]}


@handler("Security.Principal.WindowsIdentity")
def new_identity(caller: Caller, arguments: Row) -> Row:
    server = arguments["text"].removesuffix(f"$@{DNS_NAME}")
    if server not in caller.lab.read().servers:
        raise CallFailed("The user name or password is incorrect.", 1326)
    groups = [*Domain(caller.lab).groups_of(server), ALIASES["DC"], ALIASES["WD"], ALIASES["AU"]]
    return {"User": {"Value": sid_of(f"{server}$")}, "Groups": [{"Value": it} for it in groups]}


@handler("Translate")
def translate(caller: Caller, arguments: Row) -> Row:
    text = arguments["text"].casefold()
    for name, sid in Domain(caller.lab).accounts().items():
        if arguments["to"] == "NTAccount" and text == sid.casefold():
            return {"Value": name}
        spellings = (name.casefold(), name.rpartition("\\")[2].casefold())
        if arguments["to"] == "SecurityIdentifier" and text in spellings:
            return {"Value": sid}
    raise CallFailed(NOT_MAPPED)


def _key(machine: Machine, path: str) -> Row:
    if path not in machine.registry:
        raise CallFailed(f"Cannot find path '{path}' because it does not exist.", 2)
    return machine.registry[path]


@handler("Test-RegistryKey")
def has_key(caller: Caller, arguments: Row) -> bool:
    return arguments["path"] in _machine(caller).registry


@handler("New-RegistryKey")
def new_key(caller: Caller, arguments: Row) -> None:
    with _changing(caller, "New-Item", arguments) as machine:
        _key(machine, arguments["path"].rpartition("\\")[0])
        if arguments["path"] in machine.registry:
            raise CallFailed("A key in this path already exists.")
        machine.registry[arguments["path"]] = {}


@handler("Get-ItemProperty")
def get_value(caller: Caller, arguments: Row) -> Row:
    key, name = _key(_machine(caller), arguments["LiteralPath"]), arguments["Name"]
    if name not in key:
        raise CallFailed(f"Property {name} does not exist.")
    return {name: key[name]}


@handler("Set-ItemProperty")
def set_value(caller: Caller, arguments: Row) -> None:
    with _changing(caller, "Set-ItemProperty", arguments) as machine:
        _key(machine, arguments["LiteralPath"])[arguments["Name"]] = arguments["Value"]


@handler("Remove-ItemProperty")
def remove_value(caller: Caller, arguments: Row) -> None:
    get_value(caller, arguments)
    with _changing(caller, "Remove-ItemProperty", arguments) as machine:
        del _key(machine, arguments["LiteralPath"])[arguments["Name"]]
