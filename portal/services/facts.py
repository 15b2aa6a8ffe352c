"""What a server reports of its services."""

from datetime import datetime

from pydantic import BaseModel

from portal.formats import sddl

STREAM, SOAP = "StreamService", "soapserver"
SERVICES = {STREAM: "Stream Service", SOAP: "Soap Server"}
FIRST_GUARDED_BUILD = 16299  # version 1709; Server 2019 is 17763


class Account(BaseModel):
    sid: str
    name: str  # empty if Windows knows none


class Service(BaseModel):
    state: str
    runs_as: str

    @property
    def is_running(self) -> bool:
        return self.state == "running"

    @property
    def uses_machine_account(self) -> bool:
        name = self.runs_as.rpartition("\\")[2].replace(" ", "").casefold()
        return name in ("networkservice", "localsystem")


class Permissions(BaseModel):
    """All that the portal ever writes."""

    descriptors: dict[str, str]  # SDDL by service
    exemptions: list[str] | None  # RemoteAccessCheckExemptionList, if the value exists
    accounts: dict[str, Account]  # by their spelling in a descriptor

    def parsed(self, service: str) -> sddl.Sddl:
        sids = {spelling: account.sid for spelling, account in self.accounts.items()}
        return sddl.parse(self.descriptors[service], sids)

    def name_of(self, sid: str) -> str:
        return next((it.name for it in self.accounts.values() if it.sid == sid and it.name), sid)

    def is_exempt(self, service: str) -> bool:
        return service.casefold() in map(str.casefold, self.exemptions or ())

    def with_descriptor(self, service: str, text: str) -> Permissions:
        return self.model_copy(update={"descriptors": self.descriptors | {service: text}})

    def with_exemption(self, service: str, is_exempt: bool) -> Permissions:
        if is_exempt == self.is_exempt(service):
            return self
        others = [it for it in self.exemptions or () if it.casefold() != service.casefold()]
        exemptions = [*others, service] if is_exempt else others or None
        return self.model_copy(update={"exemptions": exemptions})

    def with_service_of(self, other: Permissions, service: str) -> Permissions:
        taken = self.with_descriptor(service, other.descriptors[service])
        taken.accounts = self.accounts | other.accounts
        return taken.with_exemption(service, other.is_exempt(service))

    def agrees_with(self, other: Permissions, service: str) -> bool:
        """Entry for entry, however Windows has spelled them."""
        mine, theirs = ((it.parsed(service), it.is_exempt(service)) for it in (self, other))
        return mine == theirs


class Facts(BaseModel):
    permissions: Permissions
    services: dict[str, Service]
    build: int
    booted_at: datetime
    is_guard_off: bool  # RemoteAccessExemption exempts every service
    # By server name: the SIDs of its machine account and that account's groups, where known.
    machines: dict[str, list[str] | None]

    @property
    def is_guarded(self) -> bool:
        """Whether remote callers must be administrators, but for exempt services."""
        return self.build >= FIRST_GUARDED_BUILD and not self.is_guard_off
