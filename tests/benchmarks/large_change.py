"""50,000 changes with 1 GB of files, through a running portal and the lab.

PROGRAMS=5 makes it a twentieth of that. The steps that speak WinRM mostly time the lab.
"""

import os
import random
import re
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from lab.server import serving
from lab.site.windows.installing import add_product
from portal.launcher.tools import tools_bin
from tests.support.portal import Portal, descendants
from tests.support.site import TEST_SQL, Promotion, Site

PROGRAMS = int(os.environ.get("PROGRAMS", 100))
KEYS, VALUES, FILES, BINARY_SIZE = 40, 9, 100, 112_000


def install(windows):
    chance = random.Random(1)
    for program in range(PROGRAMS):
        name = rf"Vendor{program}\Product"
        add_product(windows, f"Vendor{program} Product", "1.0", f"Vendor{program}")
        for key in range(KEYS):
            values = {f"Value{n}": rf"C:\Program Files\{name}\{n}" for n in range(VALUES - 1)}
            windows.set(rf"SOFTWARE\{name}\Key{key}", {**values, "Server": TEST_SQL})
        for number in range(FILES):
            path = rf"\Program Files\{name}\file{number}"
            if number % 10:
                windows.write(f"{path}.dat", chance.randbytes(BINARY_SIZE))
            else:
                windows.write(f"{path}.config", f"{path}\nServer={TEST_SQL}\n" * 20)


class WorkerMemory:
    """The most that any one worker process has held so far, by the kernel's own mark."""

    def __init__(self, portal):
        self.portal, self.kilobytes, self.done = portal, 0, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        while not self.done.wait(0.5):
            self.peak()

    def peak(self):
        for pid, words in descendants(self.portal.process.pid).items():
            with suppress(OSError, TypeError):
                if "workers" in words:
                    mark = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                    self.kilobytes = max(self.kilobytes, int(mark[1]))
        return self.kilobytes * 1024 // 10**6


def measure(site, memory):
    @contextmanager
    def timed(step):
        start = perf_counter()
        yield
        print(f"{step:<34}{perf_counter() - start:>9.2f}{memory.peak():>18,}", flush=True)

    def do(path, **body):
        started = site.operator.post(path, **body)
        job = f"/jobs/{started['job']['id']}"
        while site.operator.get(job)["state"] in ("queued", "running"):
            sleep(0.2)
        assert site.operator.get(job)["state"] == "succeeded", site.operator.get(job)
        return started.get("id")

    lineage = site.new_lineage()
    number = site.lab.add_version(lineage.test.name, datetime.now(UTC), "Large", "maintenance")
    with lineage.test.editing(number) as windows:
        install(windows)
    lineage.sync()
    before, after = (lineage.test.versions()[it]["id"] for it in (0, number))
    print(f"{'Step':<34}{'Seconds':>9}{'Worker peak, MB':>18}")
    with timed("Capture, store and compare"):
        do(f"/versions/{after}/capture")
    comparison = do("/comparisons", before=before, after=after)
    visitor, page = site.portal.visitor("operator"), f"/comparisons/{comparison}"
    carried = re.search(r'data-carry="([^"]*)"', visitor.get(page).text)[1]
    for step, query in (("by group", ""), ("by path", "?by=path"), ("filtered", "?q=Vendor1")):
        with timed(f"Picker, {step}"):
            visitor.get(page + query).raise_for_status()
    with timed("Picker, checking a pick"):
        visitor.post(f"{page}/check", picked=carried).raise_for_status()
    with timed("Make the change set"):
        change_set = do("/change-sets", title="Large", comparison=comparison)
    with timed("Plan, with the server's self-test"):
        promotion = Promotion(
            site, do("/promotions", change_sets=[change_set], vdisk=lineage.prod.id)
        )
    with timed("Plan again"):
        do(f"{promotion.path}/plan")
    with timed("Apply and verify"):
        do(f"{promotion.approve().path}/apply")
    size = sum(it.stat().st_size for it in lineage.prod.file(1, "Program Files").rglob("*"))
    print(
        f"{len(promotion['outcomes']['written']):,} changes, {size / 1e9:.2f} GB of files. "
        "The goals: 10 s for planning, and 1,000 MB."
    )


def run() -> None:
    with (
        TemporaryDirectory() as folder,
        serving(Path(folder, "lab"), tools_bin() / "pwsh") as lab,
        Portal("serve", Path(folder, "portal"), PVS_PORTAL_SYNC_SECONDS="86400") as portal,
    ):
        memory = WorkerMemory(portal)
        measure(Site(portal, lab), memory)
        memory.done.set()
