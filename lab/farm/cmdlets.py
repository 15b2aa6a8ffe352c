"""What the handlers of the PVS cmdlets have in common."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from lab.calls import Caller, CallFailed, handler
from lab.farm.chain import Chain
from lab.farm.errors import PvsRefusal
from lab.farm.state import Farm, Server, State, Store, VDisk

NO_ID = "00000000-0000-0000-0000-000000000000"
SECRET_FIELDS = {"Password", "AdPassword"}

Row = dict[str, Any]


@dataclass
class Call:
    """One use of a cmdlet. It sees only the farm of the server that it runs on."""

    caller: Caller
    state: State
    arguments: dict[str, Any]

    @property
    def farm(self) -> Farm:
        return self.state.farms[self.state.servers[self.caller.server].farm]

    @property
    def servers(self) -> list[Server]:
        return self.state.servers_of(self.farm.name)

    @property
    def vdisks(self) -> list[VDisk]:
        return [vdisk for vdisk in self.state.vdisks.values() if vdisk.farm == self.farm.name]

    def chain_of(self, vdisk: VDisk) -> Chain:
        return Chain(self.caller.lab, self.state, vdisk, self.server().name)

    def chain(self) -> Chain:
        for vdisk in self.vdisks:
            if vdisk.id == self.arguments["DiskLocatorId"]:
                return self.chain_of(vdisk)
        raise PvsRefusal(44)

    def server(self) -> Server:
        name = self.arguments.get("ServerName", self.caller.server).casefold()
        for server in self.servers:
            if server.name.casefold() == name:
                return server
        raise PvsRefusal(45)

    def store(self) -> Store:
        if store := self.farm.stores.get(self.arguments["StoreName"]):
            return store
        raise PvsRefusal(93)


def cmdlet[Cmdlet: Callable[[Call], Any]](
    name: str, changes: bool = False
) -> Callable[[Cmdlet], Cmdlet]:
    """Answer a cmdlet. One that `changes` the farm runs in an edit, and is logged."""

    def register(function: Cmdlet) -> Cmdlet:
        @handler(name)
        def answer(caller: Caller, arguments: dict[str, Any]) -> Any:
            lab = caller.lab
            try:
                with lab.edit() if changes else nullcontext(lab.read()) as state:
                    result = function(Call(caller, state, arguments))
                if isinstance(result, list) and result:
                    result = _select(result, arguments.get("Fields"))
                    if SECRET_FIELDS & result[0].keys():
                        lab.log(caller.server, "secret", name, arguments)
            except PvsRefusal as refusal:
                raise CallFailed(str(refusal), refusal.code) from refusal
            if changes:
                lab.log(caller.server, "change", name, arguments)
            return result

        return function

    return register


def _select(rows: list[Row], fields: list[str] | None) -> list[Row]:
    if fields is None:
        return rows
    if not set(fields) <= rows[0].keys():
        raise PvsRefusal(3)
    return [{field: row[field] for field in fields} for row in rows]
