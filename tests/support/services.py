"""A farm of a test's own, seen by its servers' services."""

from datetime import UTC, datetime

from lab.farm.domain import Domain

STREAM, SOAP = "StreamService", "soapserver"


class ServiceFarm:
    def __init__(self, site, letters="AB"):
        self.site, self.lab, self.domain = site, site.lab, Domain(site.lab)
        self.fields = site.new_farm()
        self.name = self.fields["name"]
        self.servers = [f"{self.name}{letter}".upper() for letter in letters]
        for server in self.servers[2:]:
            self.lab.add_server(self.name, server)
        self.fields["server_addresses"] = self.lab.addresses(self.name)
        self.vdisk = f"{self.name}-disk"
        self.lab.add_vdisk(self.name, "Images", self.vdisk, datetime(2024, 3, 1, tzinfo=UTC))
        self.group = f"LAB\\{self.name} servers"
        self.put_in_group(self.servers)
        for server in self.servers:
            self.domain.reboot(server)
        self.id = site.admin.do("/farms", **self.fields)
        self.path = f"/farms/{self.id}"
        self.ids = {it["name"]: it["id"] for it in site.viewer.all(f"{self.path}/servers")}

    def put_in_group(self, servers):
        self.domain.set_group(self.group.partition("\\")[2], servers)

    def make_read_only(self):
        fields = self.fields | {"allows_changes": False}
        self.site.admin.wait(self.site.admin.call("PUT", self.path, json=fields)["job"]["id"])

    def preview(self, action="grant", **fields):
        fields = {"action": action, "account": self.group} | fields
        return f"/service-rights/{self.site.operator.do(f'{self.path}/service-rights', **fields)}"

    def outcomes(self, change):
        return [row["outcome"] for row in self.site.viewer.get(change)["servers"]]

    def shown(self):
        return {it["name"]: it for it in self.site.viewer.all(f"{self.path}/services")}

    def read(self):
        self.site.operator.do(f"{self.path}/services/read")
        return self.shown()

    def permissions(self):
        """As the lab has them."""
        machines = {server: self.domain.machine(server) for server in self.servers}
        return {
            server: (it.services[STREAM].sddl, it.services[SOAP].sddl, it.exemptions)
            for server, it in machines.items()
        }

    def set_descriptor(self, server, service, sddl):
        with self.domain.editing(server) as machine:
            machine.services[service].sddl = sddl

    def events(self, kind):
        return [event for event in self.lab.events(kind) if event.server in self.servers]

    def audited(self):
        events = self.site.viewer.all("/audit-events", q=self.name)
        return [(event["actor"], event["action"]) for event in reversed(events)]
