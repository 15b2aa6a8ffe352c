"""The servers' services as people see them, and what stopping one would take away."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Prefetch, QuerySet

from portal.models import Farm, Server, User, VDisk, Version
from portal.models.services import RightsChange, ServerChange, ServiceReading
from portal.queries.lookup import find, visible
from portal.services import words
from portal.services.coverage import Machine, coverage
from portal.services.facts import SERVICES, SOAP


@dataclass
class Caller:
    server: str
    state: str
    reason: str


@dataclass
class ServiceView:
    name: str
    title: str
    state: str
    runs_as: str
    descriptor: str
    entries: list[words.Line]
    is_exempt: bool
    callers: list[Caller]  # the site's other servers that would come as their machine accounts

    def gaps(self) -> dict[tuple[str, str], list[str]]:
        """The callers that are not covered, by state and reason."""
        gaps: dict[tuple[str, str], list[str]] = {}
        for caller in self.callers:
            if caller.state != "covered":
                gaps.setdefault((caller.state, caller.reason), []).append(caller.server)
        return gaps


@dataclass
class ServerView:
    id: int
    name: str
    site: str
    read_at: datetime | None
    error: str
    drift: list[str]
    needs_exemption: bool | None = None
    services: list[ServiceView] = field(default_factory=list)


def farm_services(farm: Farm) -> list[ServerView]:
    servers = farm.servers.select_related("service_reading").order_by("site", "name")
    readings = {it: getattr(it, "service_reading", None) or ServiceReading() for it in servers}
    machines = {server: reading.machine() for server, reading in readings.items()}
    # The Soap Server passes a console's request on, so its account is the one that calls.
    callers = {
        server: machine.new_groups if machine else set()
        for server, machine in machines.items()
        if not machine or machine.now.services[SOAP].uses_machine_account
    }
    views = []
    for server, reading in readings.items():
        view = ServerView(
            server.pk, server.name, server.site, reading.read_at, reading.error, reading.drift
        )
        if machine := machines[server]:
            peers = {
                it.name: new
                for it, new in callers.items()
                if it.site == server.site and it != server
            }
            view.needs_exemption = machine.now.is_guarded
            view.services = [_service(machine, name, peers, bool(view.error)) for name in SERVICES]
        views.append(view)
    return views


def drifted(user: User) -> QuerySet[ServiceReading]:
    readings = visible(user, ServiceReading).exclude(drift=[]).select_related("server")
    return readings.defer("facts", "facts_at_boot", "expected").order_by("server__name")


def incomplete(user: User) -> list[RightsChange]:
    """Of each site, the change that was applied last, if it has missed a server."""
    applied = RightsChange.objects.exclude(applied_at=None).order_by("farm", "site", "-applied_at")
    latest = rights_changes(user).filter(pk__in=applied.distinct("farm", "site").values("pk"))
    return [change for change in latest if change.state == "incomplete"]


def rights_changes(user: User) -> QuerySet[RightsChange]:
    rows = Prefetch("servers", ServerChange.objects.select_related("server"))
    changes = visible(user, RightsChange).select_related("job", "farm", "created_by")
    return changes.prefetch_related(rows).order_by("-pk")


def rights_change(user: User, id: int) -> RightsChange:
    return rights_changes(user).get(pk=find(user, RightsChange, id).pk)


def served_by_it_alone(server: Server, streaming: Collection[str]) -> list[str]:
    """The vDisks with a version in use that `server` has, and none of `streaming` has whole."""
    vdisks = VDisk.objects.filter(farm=server.farm, site=server.site, deleted_at=None)
    return [
        vdisk.name
        for vdisk in vdisks.order_by("name")
        if any(
            _may_serve(server.name, chain[-1])
            and not any(_has_whole(other, chain) for other in streaming)
            for chain in _chains_in_use(vdisk)
        )
    ]


def _chains_in_use(vdisk: VDisk) -> list[list[Version]]:
    """For the version that boots, and each that devices run: the versions under it, and itself."""
    versions, booting = list(vdisk.live_versions()), vdisk.booting()
    return [
        [it for it in versions[: at + 1] if top.is_merged_away or not it.is_merged_away]
        for at, top in enumerate(versions)
        if top == booting or top.device_count
    ]


def _may_serve(server: str, version: Version) -> bool:
    return not version.replicas or version.replicas.get(server, "missing") != "missing"


def _has_whole(server: str, chain: list[Version]) -> bool:
    return all(version.replicas.get(server) == "current" for version in chain)


def _service(
    machine: Machine, name: str, peers: dict[str, set[str]], is_stale: bool
) -> ServiceView:
    permissions, service = machine.now.permissions, machine.now.services[name]
    return ServiceView(
        name=name,
        title=SERVICES[name],
        state="unknown" if is_stale else service.state,
        runs_as=service.runs_as,
        descriptor=permissions.descriptors[name],
        entries=words.lines(permissions, name),
        is_exempt=permissions.is_exempt(name),
        callers=[Caller(peer, *it) for peer, it in coverage(peers, machine, name).items()],
    )
