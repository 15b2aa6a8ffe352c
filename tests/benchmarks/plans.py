"""Times 50,000 changes, with 1 GB of file contents, from comparison to verification."""

import random
from time import perf_counter

from portal import hives
from portal.changes.compare import compare
from portal.changes.verdicts import judge
from portal.plans.model import Pick, Source
from portal.plans.planner import make_plan
from portal.plans.verify import verify
from tests.changes.images import CURRENT_VERSION, Blob, Disk

PROGRAMS, KEYS, VALUES, FILES = 100, 40, 9, 100
BINARY_SIZE, PLANNING_GOAL = 112_000, 10
NAMES = "ddc", "sql", "files", "wem", "appv", "licence"
TEST = {name: f"{name}-test.corp.example" for name in NAMES}
PROD = {name: f"{name}-prod.corp.example" for name in NAMES}


def installed(base):
    """The programs' binaries differ in hash but share their bytes, which keeps this small."""
    disk, binary = base.copy(), Blob(random.Random(1).randbytes(BINARY_SIZE))
    for program in range(PROGRAMS):
        name = rf"Vendor{program}\Product"
        disk.set(rf"{CURRENT_VERSION}\Uninstall\{program}", DisplayName=f"Vendor{program} Product")
        for key in range(KEYS):
            values = {f"Value{n}": rf"C:\Program Files\{name}\{n}" for n in range(VALUES - 1)}
            disk.set(rf"SOFTWARE\{name}\Key{key}", values, Server=TEST["sql"])
        for number in range(FILES):
            path = rf"\Program Files\{name}\file{number}.{'dll' if number % 10 else 'config'}"
            disk.write(path, f"{path}\r\nServer={TEST['sql']}\r\n".encode() * 20)
            if number % 10:
                disk.store[disk.file(path).sha256], disk.file(path).size = binary, binary.size
    return disk


def run() -> None:
    def timed(step, function, *arguments):
        start = perf_counter()
        result = function(*arguments)
        print(f"{step:<12}{perf_counter() - start:>8.2f}")
        return result

    hives.warm_up()
    base = Disk()
    before, after = base.image(), installed(base).image()
    print(f"{'Step':<12}{'Seconds':>8}")
    changes = timed("compare", compare, before, after)
    verdicts = timed("judge", judge, changes, before, after)
    picks = [Pick(n, *pair) for n, pair in enumerate(zip(changes, verdicts, strict=True))]
    plan = timed("plan", make_plan, [Source(picks, TEST, before, after)], before, PROD, {})
    mismatches = timed("verify", verify, before, base.applied(plan).image(), plan.operations)
    assert [*mismatches, *plan.obstacles, *plan.leftovers] == []
    size = sum(blob.size for blob in base.store.values()) / 1e9
    print(
        f"{len(changes):,} changes, {len(plan.operations):,} operations, {size:.1f} GB of contents "
        f"in memory, {len(TEST)} values. The goal for planning is {PLANNING_GOAL} s."
    )
