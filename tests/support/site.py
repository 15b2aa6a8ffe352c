"""A lineage of a test's own: a farm in the lab, with a small Windows in test and in prod."""

import hashlib
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count

from lab.site.windows import Windows, make_windows
from lab.win32.machine import loaded_hives
from tests.lab.regf_reading import libregf_contents
from tests.support.portal import ROLES, eventually

TEST_SQL, PROD_SQL = "sql-test.corp.example", "db-prod1.corp.example"
NOT_BOOTED = {"booted": "No test device here"}
_numbers = count(1)


class Site:
    """A portal with an account for each role, two environments, and a lab."""

    def __init__(self, portal, lab):
        self.portal, self.lab = portal, lab
        self.admin = portal.client("admin")
        for role in ROLES[:-1]:
            self.admin.post("/users", username=role, role=role, password=portal.password)
            setattr(self, role, portal.client(role))
        self.admin.post("/environments", name="test", values={"sql": TEST_SQL})
        self.admin.post("/environments", name="prod", values={"sql": PROD_SQL})

    def new_farm(self):
        """A farm in the lab, and the fields that would add it to the portal."""
        name = f"site{next(_numbers)}"
        with self.lab.edit():
            self.lab.add_farm(name, "LAB\\svc-portal", f"password-of-{name}")
            for server in "AB":
                self.lab.add_server(name, f"{name}{server}".upper())
            self.lab.add_store(name, "Images")
        endpoint = self.lab.endpoint(f"{name}A".upper())
        return {
            "name": name,
            "address": endpoint.url,
            "server_addresses": self.lab.addresses(name),
            "username": endpoint.username,
            "password": endpoint.password,
            "ca_certificate": endpoint.ca_certificate,
            "capture_servers": [f"{name}A"],
            "allows_changes": True,
        }

    def new_lineage(self, base=lambda windows: None, prod=lambda windows: None, **options):
        return Lineage(self, base, prod, **options)


class Disk:
    def __init__(self, site, name):
        self.site, self.lab, self.name = site, site.lab, name

    @contextmanager
    def editing(self, number):
        with Windows(self.lab.tree(self.name, number), self.lab.sidecar(self.name, number)) as it:
            yield it

    def versions(self):
        return {it["number"]: it for it in self.site.viewer.all(f"/vdisks/{self.id}/versions")}

    def accesses(self):
        """As the lab has them."""
        return {it.number: it.access for it in self.lab.read().vdisks[self.name].versions}

    def file(self, number, path):
        return self.lab.tree(self.name, number) / path

    def registry(self, number, hive="SOFTWARE"):
        """{key path: {name: (type, data)}}, as libregf reads it."""
        data = self.file(number, f"Windows/System32/config/{hive}").read_bytes()
        return {"\\".join(path): values for path, values in libregf_contents(data).items()}

    def fingerprint(self, number):
        return fingerprint(self.lab.tree(self.name, number))


class Lineage:
    def __init__(self, site, base, prod, prod_control_set=1):
        self.site, self.lab, self.operator = site, site.lab, site.operator
        farm = site.new_farm()
        self.name, self.server = farm["name"], f"{farm['name']}A".upper()
        self.test, self.prod = Disk(site, f"{self.name}-test"), Disk(site, f"{self.name}-prod")
        for disk, control_set in ((self.test, 1), (self.prod, prod_control_set)):
            created = datetime(2024, 3, 1, tzinfo=UTC)
            tree = self.lab.add_vdisk(self.name, "Images", disk.name, created)
            make_windows(tree, self.lab.sidecar(disk.name, 0), control_set=control_set)
            with disk.editing(0) as windows:
                base(windows)
                if disk is self.prod:
                    prod(windows)
        self.farm = site.admin.do("/farms", **farm)
        ids = {vdisk["name"]: vdisk["id"] for vdisk in site.admin.all("/vdisks")}
        self.test.id, self.prod.id = ids[self.test.name], ids[self.prod.name]
        vdisks = {"test": self.test.id, "prod": self.prod.id}
        self.id = site.admin.post("/lineages", name=self.name, vdisks=vdisks)["id"]
        self.settle()

    def settle(self):
        def active(state):
            return self.operator.all("/jobs", lineage=self.id, state=state)

        eventually(lambda: not (active("queued") or active("running") or active("queued")))

    def sync(self):
        self.operator.do(f"/farms/{self.farm}/sync")
        self.settle()

    def console_version(self, disk, edit):
        """A version made and released in the PVS console. Gives its number."""
        number = self.lab.add_version(disk.name, datetime.now(UTC), "By hand", "production")
        with disk.editing(number) as windows:
            edit(windows)
        self.sync()
        return number

    def change_set(self, edit, title="A change"):
        number = self.console_version(self.test, edit)
        versions = self.test.versions()
        comparison = self.operator.do(
            "/comparisons", before=versions[number - 1]["id"], after=versions[number]["id"]
        )
        return self.operator.do("/change-sets", title=title, comparison=comparison)

    def plan(self, edit, **options):
        return self.plan_of(self.change_set(edit), **options)

    def plan_of(self, change_set, **options):
        id = self.operator.do(
            "/promotions", change_sets=[change_set], vdisk=self.prod.id, **options
        )
        return Promotion(self.site, id)

    def events(self, **query):
        return self.operator.all("/audit-events", lineage=self.id, **query)[::-1]

    def assert_nothing_left_on_the_server(self):
        self.settle()
        assert self.lab.mounts(self.server) == []
        assert not loaded_hives(self.lab, self.server)
        held = "SELECT name FROM portal_joblock l JOIN portal_job j ON j.id = l.job_id"
        assert self.site.portal.sql(f"{held} WHERE farm_id = %s", self.farm) == []


class Promotion:
    def __init__(self, site, id):
        self.site, self.id, self.path = site, id, f"/promotions/{id}"

    def __getitem__(self, field):
        return self.site.viewer.get(self.path)[field]

    def gates(self):
        return {gate["name"]: gate["state"] for gate in self["gates"]}

    def approve(self, **overrides):
        self.site.approver.post(f"{self.path}/approve", digest=self["digest"], overrides=overrides)
        return self

    def apply(self):
        self.site.operator.do(f"{self.path}/apply")
        return self

    def release(self, **overrides):
        overrides |= NOT_BOOTED
        self.site.approver.do(f"{self.path}/release", access="production", overrides=overrides)
        return self


def unmet(problem):
    return {gate["name"] for gate in problem["gates"] if gate["state"] in ("failed", "unknown")}


def text(value):
    return value[1].decode("utf-16-le").rstrip("\0")


def fingerprint(tree):
    files = [file for file in tree.rglob("*") if file.is_file()]
    assert files
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in files}
