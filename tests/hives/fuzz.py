"""Seeded fuzz of the reader and the log replay: python -m tests.hives.fuzz CASES [FIRST_SEED]"""

import random
import resource
import struct
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

from lab.regf import layout
from lab.regf.logs import marvin32
from portal.hives import Hive, NotAHive, Unreadable, diff, replay, scan, warm_up
from tests.hives import samples

PAGE = 4096
EXTREMES = [0, 1, 4, 8, 0x7FFF, 0xFFFF, 0x7FFFF000, 0x7FFFFFF8, 0x80000000, 0xFFFFFFF8, 0xFFFFFFFF]


class Original:
    def __init__(self, data, primary=None, logs=()):
        self.primary, self.logs = primary or data, logs
        self.index = scan(data)
        self.contents = samples.looked_up_contents(Hive(data).root)
        # Most of a hive is data, in which a mutation proves little.
        signatures = {b"nk", b"vk", b"sk", b"lf", b"lh", b"li", b"ri", b"db"}
        cells = range(PAGE, len(data), 8)
        self.records = [at for at in cells if data[at + 4 : at + 6] in signatures]


@cache
def originals():
    found = [Original(samples.sample(minor, services=8).flush()) for minor in (3, 5)]
    for log_format in ("old", "new"):
        hive = samples.sample(services=8)
        before = hive.flush()
        hive.create_key(r"\Logged").set_value("Data", samples.BINARY, bytes(5000))
        with tempfile.TemporaryDirectory() as folder:
            primary, logs = samples.dirty_files(Path(folder), before, hive, log_format)
        found.append(Original(replay(primary, logs), primary, logs))
    return found


@cache
def wide_original():
    """Enough subkeys for a list of lists. Slow to read, so it is used less often."""
    hive = samples.sample(services=2)
    for number in range(1100):
        hive.create_key(rf"\Wide\{number}")
    return Original(hive.flush())


def mutate(data, records, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 5, 30])):
        anywhere = chance.randrange(len(data) - 4)
        at = (
            chance.choice(records) + 2 * chance.randrange(44) if chance.random() < 0.8 else anywhere
        )
        at = min(at, len(data) - 4)
        match chance.randrange(8):
            case 0 | 1:
                data[at] ^= 1 << chance.randrange(8)
            case 2 | 3:
                struct.pack_into("<I", data, at & ~3, chance.choice(records) - PAGE & 0xFFFFFFFF)
            case 4 | 5:
                struct.pack_into("<I", data, at & ~3, chance.choice(EXTREMES))
            case 6:
                data[at : at + 4] = chance.randbytes(4)
            case 7:
                start, size = anywhere & ~511, chance.choice([512, PAGE])
                source = chance.randrange(len(data)) & ~511
                fill = chance.choice([b"", chance.randbytes(size), data[source : source + size]])
                data[start : start + size] = fill.ljust(size, b"\0")
    if chance.random() < 0.05:
        del data[chance.randrange(len(data)) :]
    return bytes(data)


def reseal(log):
    """Put the checksums right again, so that the mutation reaches the code behind them."""
    if len(log) < 1024:
        return log
    log = layout.stamped(log, {})
    if log[512:516] == b"HvLE":
        size = layout.dword(log, 516)
        struct.pack_into("<Q", log, 536, marvin32(bytes(log[552 : 512 + size])))
        struct.pack_into("<Q", log, 544, marvin32(bytes(log[512:544])))
    return bytes(log)


def mutant(original, chance):
    primary, logs = original.primary, list(original.logs)
    if logs and chance.random() < 0.6:
        logs[0] = mutate(logs[0], [0, 512], chance)
        if chance.random() < 0.7 and len(logs[0]) % 4 == 0:
            with suppress(struct.error):
                logs[0] = reseal(logs[0])
    else:
        primary = mutate(primary, [0, PAGE, *original.records], chance)
    data = replay(primary, logs)
    assert len(data) <= PAGE + len(primary) + sum(map(len, logs))
    return data


def check(seed):
    """Read one mutated hive in every way, and return its status."""
    chance = random.Random(seed)
    original = wide_original() if seed % 50 == 0 else chance.choice(originals())
    data = mutant(original, chance)
    try:
        index = scan(data)
    except NotAHive:
        return "no hive"
    found = list(diff(original.index, index))
    opposite = {"added": "removed", "removed": "added"}
    backwards = Counter((d.kind, opposite.get(d.op, d.op)) for d in diff(index, original.index))
    assert Counter((d.kind, d.op) for d in found) == backwards

    try:
        if key := Hive(data).key(samples.APP):
            _ = key.value("Server"), key.security, key.class_name
    except Unreadable:
        assert index.status == "damaged"
    try:
        contents = samples.looked_up_contents(Hive(data).root)
    except Unreadable:
        assert index.status == "damaged"
        assert any(difference.op == "unreadable" for difference in found)
        return index.status

    expected = samples.dictionary_diff(original.contents, contents)
    reported = samples.content_ops(found)
    unreadable = {address for address, op in reported.items() if op == "unreadable"}
    hidden = tuple(path.rstrip("\\") + "\\" for path, name in unreadable if name is None)
    for (path, name), op in expected.items():  # nothing is missed
        assert reported.get((path, name)) in (op, "unreadable") or (path + "\\").startswith(hidden)
    if index.status != "damaged":
        assert reported == expected
    return index.status


def main(cases, first_seed=0):
    warm_up()
    statuses, slowest = Counter(), 0.0
    for seed in range(first_seed, first_seed + cases):
        start = time.process_time()
        try:
            statuses[check(seed)] += 1
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
        slowest = max(slowest, time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{cases:,} cases: {dict(statuses)}; slowest {slowest:.2f} s; peak {peak:.0f} MiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
