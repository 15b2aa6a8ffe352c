"""Times pages and API lists on a site of ten times the usual size. No version is captured."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from lab.server import serving
from portal.launcher.tools import tools_bin
from tests.benchmarks.sync import DEVICES, VDISKS, VERSIONS, fill
from tests.support.portal import Portal
from tests.support.site import Site

PAGES = "/ /lineages/1 /versions/20 /health /stores /servers /services /audit /jobs /settings"
CALLS = "/lineages /vdisks /vdisks/1/versions /audit-events?q=image"


def milliseconds(fetch):
    start = perf_counter()
    fetch().raise_for_status()
    return (perf_counter() - start) * 1000


def run() -> None:
    with (
        TemporaryDirectory() as folder,
        serving(Path(folder, "lab"), tools_bin() / "pwsh") as lab,
        Portal("serve", Path(folder, "portal"), PVS_PORTAL_SYNC_SECONDS="86400") as portal,
    ):
        site = Site(portal, lab)
        fields = site.new_farm() | {"capture_servers": []}
        fill(lab, fields["name"])
        site.admin.do("/farms", **fields)
        ids = [vdisk["id"] for vdisk in site.admin.all("/vdisks")]
        for test, prod in zip(ids[::2], ids[1::2], strict=True):
            site.admin.post("/lineages", name=f"Image {test}", vdisks={"test": test, "prod": prod})
        visitor = portal.visitor("admin")
        fetches = {path: lambda it=path: visitor.get(it) for path in PAGES.split()} | {
            f"API {path}": lambda it=path: site.admin.request("GET", it) for path in CALLS.split()
        }
        print(f"{VDISKS} vDisks of {VERSIONS} versions, and {DEVICES:,} devices. Median of 9:")
        for name, fetch in fetches.items():
            print(f"{name:<32}{median(milliseconds(fetch) for _ in range(9)):>7.0f} ms")
