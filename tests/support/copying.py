"""A lineage whose test and prod are in farms of their own, with devices in prod."""

from datetime import UTC, datetime

from lab.site.windows import make_windows
from tests.support.site import Disk, Lineage, Promotion


class TwoFarms(Lineage):
    def __init__(self, site, test, prod):
        self.site, self.lab, self.operator = site, site.lab, site.operator
        self.farms = []
        for environment, edit in (("test", test), ("prod", prod)):
            farm = site.new_farm()
            self.name, self.server = farm["name"], f"{farm['name']}A".upper()
            disk = Disk(site, f"{self.name}-{environment}")
            tree = self.lab.add_vdisk(
                self.name, "Images", disk.name, datetime(2024, 3, 1, tzinfo=UTC)
            )
            make_windows(tree, self.lab.sidecar(disk.name, 0))
            with disk.editing(0) as windows:
                edit(windows)
            setattr(self, environment, disk)
            self.farms.append(site.admin.do("/farms", **farm))
            disk.id = vdisk_named(site, disk.name)["id"]
        self.farm = self.farms[-1]
        vdisks = {"test": self.test.id, "prod": self.prod.id}
        self.id = site.admin.post("/lineages", name=self.name, vdisks=vdisks)["id"]
        self.settle()

    def plan_copy(self, number, **options):
        version = self.test.versions()[number]["id"]
        id = self.operator.do("/copy-promotions", version=version, vdisk=self.prod.id, **options)
        return Promotion(self.site, id)


def vdisk_named(site, name):
    return next((it for it in site.viewer.all("/vdisks") if it["name"] == name), None)


def assignments(lab, farm):
    devices = lab.read().devices.values()
    return {it.name.removeprefix(f"{farm}-"): it.assignments for it in devices if it.farm == farm}


def store_files(lab, server):
    return sorted(it.name for it in (lab.server_folder(server) / "Stores/Images").iterdir())
