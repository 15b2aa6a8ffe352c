"""Scan and diff, beside hivex.

Each measurement is a process that runs this file. hivex is built for the system's Python, which
has none of the project's packages, so they are imported only inside functions.
"""

import json
import lzma
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REAL_HIVES = ROOT.parent / "shared" / "hives"
SYSTEM_PYTHON = "/usr/bin/python3"
RUNS = 9
MB = 1_000_000
# glibc reuses freed blocks of up to 32 MB, which would spare only the small hive its page faults.
FRESH_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "131072"}


def portal_scan(path):
    from portal.hives import scan

    index = scan(path.read_bytes())
    return index.keys + index.values


def portal_diff(before, after):
    from portal.hives import diff, scan

    differences = list(diff(scan(before.read_bytes()), scan(after.read_bytes())))
    return sum(difference.kind != "permission" for difference in differences)


def hivex_scan(path):
    import hivex

    hive = hivex.Hivex(str(path))
    count, pending = 0, [hive.root()]
    while pending:
        node = pending.pop()
        hive.node_name(node)
        values = hive.node_values(node)
        for value in values:
            hive.value_key(value)
            hive.value_value(value)
        count += 1 + len(values)
        pending += hive.node_children(node)
    return count


def hivex_contents(path):
    import hivex

    hive = hivex.Hivex(str(path))
    keys, pending = {}, [("", hive.root())]
    while pending:
        key, node = pending.pop()
        keys[key] = {hive.value_key(v).upper(): hive.value_value(v) for v in hive.node_values(node)}
        pending += [(f"{key}\\{hive.node_name(n).upper()}", n) for n in hive.node_children(node)]
    return keys


def hivex_diff(before, after):
    old, new = hivex_contents(before), hivex_contents(after)
    count = len(old.keys() ^ new.keys())
    for key in old.keys() | new.keys():
        was, now = old.get(key, {}), new.get(key, {})
        if was != now:
            count += sum(was.get(name) != now.get(name) for name in was.keys() | now.keys())
    return count


def memory(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure_here(task, *paths):
    if task.startswith("portal"):
        from portal.hives import warm_up

        warm_up()
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    idle, times = memory("VmRSS"), []
    for _ in range(RUNS):
        start = time.process_time()
        count = globals()[task](*map(Path, paths))
        times.append(time.process_time() - start)
    print(json.dumps([statistics.median(times), memory("VmHWM") - idle, count]))


def measure(python, task, paths, **settings):
    """Median CPU seconds, peak bytes above the idle process, and how many things were found."""
    environment = {**os.environ, **settings, "PYTHONPATH": str(ROOT)}
    return json.loads(subprocess.check_output([python, __file__, task, *paths], env=environment))


def command_time(task, paths):
    """Median CPU seconds of the whole command, from the start of Python."""
    command, times = [sys.executable, "-m", "portal.cli", task, *paths, "--json"], []
    for _ in range(RUNS):
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)
    return statistics.median(times)


def real_cases(folder):
    from portal.hives import replay

    if not REAL_HIVES.is_dir():
        print("../shared/hives is absent, so only generated hives are measured.")
        return
    names = ("real/SYSTEM_WIN10", "dirty/SYSTEM", "dirty/SYSTEM.LOG1", "dirty/SYSTEM.LOG2")
    largest, dirty, *logs = (lzma.decompress((REAL_HIVES / f"{n}.xz").read_bytes()) for n in names)
    paths = [folder / name for name in ("largest", "dirty", "replayed")]
    for path, data in zip(paths, (largest, dirty, replay(dirty, logs)), strict=True):
        path.write_bytes(data)
    yield "scan", "real", paths[:1]
    yield "diff", "real", paths[1:]


def generated_cases(folder):
    """A hive as dense in keys and values as a real SYSTEM, and the same with 1% of it edited."""
    from lab.regf import Hive

    hive, chance, products = Hive.create(), random.Random(0), []
    security = hive.root.security

    def add_product():
        vendor = hive.create_key(rf"\Vendors\Vendor{len(products) % 500}")
        products.append(vendor.create_subkey(f"{{{chance.getrandbits(128):032x}}}", security))
        for name in ("Settings", "InprocServer32", "Parameters", "0001"):
            key = products[-1].create_subkey(name, security)
            key.set_value("Flags", 4, chance.randbytes(4))
            key.set_value("Location", 3, chance.randbytes(chance.randrange(20, 320)))
        products[-1].set_value("", 1, "Product\0".encode("utf-16-le"))
        products[-1].set_value("Version", 4, chance.randbytes(4))

    for size in (15 * MB, 150 * MB):
        paths = [folder / f"{size}-{name}" for name in ("before", "after")]
        while len(hive.cells.bins) < size:
            add_product()
        hive.save(paths[0])
        for product in chance.sample(products, len(products) // 100):
            product.set_value("Version", 4, chance.randbytes(4))
            add_product()
        hive.save(paths[1])
        yield "scan", "generated", paths[:1]
        yield "diff", "generated", paths


def has_hivex():
    command = [SYSTEM_PYTHON, "-c", "import hivex"]
    return Path(SYSTEM_PYTHON).exists() and not subprocess.call(command, stderr=subprocess.DEVNULL)


def run() -> None:
    print(f"Hives: median CPU time of {RUNS} runs; peak memory above idle, per byte of the files")
    with_hivex = has_hivex()
    if not with_hivex:
        print(f"hivex is absent from {SYSTEM_PYTHON}. To compare, install python3-hivex.")
    row = "{:5} {:10} {:>4} {:>10} {:>9} {:>8} {:>7} {:>7} {:>13} {:>10}".format
    titles = "task,hive,MB,found,portal s,hivex s,faster,memory,hivex memory,command s"
    print(row(*titles.split(",")))
    growth = {"scan": [], "diff": []}
    with tempfile.TemporaryDirectory() as folder:
        for cases in (real_cases, generated_cases):
            for task, origin, paths in cases(Path(folder)):
                sizes = [path.stat().st_size for path in paths]
                seconds, peak, count = measure(sys.executable, f"portal_{task}", paths)
                peer_seconds = faster = peer_memory = "-"
                if with_hivex:
                    peer, peer_peak, peer_count = measure(SYSTEM_PYTHON, f"hivex_{task}", paths)
                    assert count == peer_count, f"hivex found {peer_count}, the portal {count}"
                    peer_seconds, faster = f"{peer:.3f}", f"{peer / seconds:.1f}x"
                    peer_memory = f"{peer_peak / sum(sizes):.1f}x"
                command = command_time({"scan": "scan-hive", "diff": "diff-hives"}[task], paths)
                own = (task, origin, round(sizes[0] / MB), f"{count:,}", f"{seconds:.3f}")
                memory_used = f"{peak / sum(sizes):.1f}x"
                print(row(*own, peer_seconds, faster, memory_used, peer_memory, f"{command:.2f}"))
                if origin == "generated":
                    fresh = measure(sys.executable, f"portal_{task}", paths, **FRESH_MEMORY)
                    growth[task].append(fresh[0])
    for task, (small, large) in growth.items():
        print(f"{task}: 10 times the size takes {large / small:.1f} times as long, in fresh memory")


if __name__ == "__main__":
    measure_here(*sys.argv[1:])
