from dataclasses import asdict
from datetime import UTC, datetime
from itertools import count

import pytest

from lab.server import serving
from workers.remote.farm_state import VersionRef
from workers.remote.transport import SCRIPTS, Connection, Endpoint

CREATED = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
_numbers = count(1)


@pytest.fixture(scope="session")
def served_lab(tmp_path_factory, pwsh):
    with serving(tmp_path_factory.mktemp("lab"), pwsh) as lab:
        yield lab


class SmallFarm:
    """Two servers, a store, and a vDisk whose version 0 is an empty tree."""

    def __init__(self, lab):
        number = next(_numbers)
        self.lab = lab
        self.name, self.store, self.vdisk = f"farm{number}", "Images", f"image{number}"
        self.server, self.other_server = f"PVS{number}A", f"PVS{number}B"
        with lab.edit():
            lab.add_farm(self.name, "LAB\\svc-portal", f"password-of-{self.name}")
            lab.add_server(self.name, self.server)
            lab.add_server(self.name, self.other_server)
            lab.add_store(self.name, self.store)
            lab.add_vdisk(self.name, self.store, self.vdisk, CREATED)
        self.vdisk_id = lab.read().vdisks[self.vdisk].id

    def endpoint(self, server=None):
        return Endpoint(**asdict(self.lab.endpoint(server or self.server)))

    def connect(self, server=None, **options):
        return Connection(self.endpoint(server), **options)

    def add_version(self, access, description=""):
        return self.ref(self.lab.add_version(self.vdisk, CREATED, description, access))

    def add_device(self, name, type, running_version=None):
        name = f"{self.vdisk}-{name}"
        self.lab.add_device(self.name, name, "Desktops", type, self.vdisk, running_version)
        return name

    def ref(self, number):
        created = self.lab.read().vdisks[self.vdisk].version(number).created
        return VersionRef(self.vdisk_id, number, f"{created:%Y/%m/%d %H:%M:%S}")

    def accesses(self):
        return {v.number: v.access for v in self.lab.read().vdisks[self.vdisk].versions}

    def events(self, kind):
        return [e for e in self.lab.events(kind) if e.server in (self.server, self.other_server)]


@pytest.fixture
def small_farm(served_lab):
    """A farm of this test's own, in a lab that the tests share."""
    served_lab.set_replication_lag(0)
    yield SmallFarm(served_lab)
    served_lab.clear_faults()


@pytest.fixture
def run_text(small_farm, tmp_path):
    """Run PowerShell text as a script named "probe", with the PVS library at hand."""
    (tmp_path / "Pvs.ps1").symlink_to(SCRIPTS / "Pvs.ps1")

    def run(text, parameters=None, *, server=None, on_log=None, on_progress=None, **options):
        (tmp_path / "probe.ps1").write_text(text)
        connection = small_farm.connect(
            server, on_log=on_log, on_progress=on_progress, scripts=tmp_path
        )
        return connection.run("probe", parameters or {}, **{"deadline": 120} | options)

    return run
