"""Read, validate and compare registry hives (the regf format).

Numba and NumPy take long to import, so they load only when a hive is scanned or a log is hashed.
"""

from portal.hives.differences import Difference, diff
from portal.hives.findings import Finding
from portal.hives.header import MAX_FILE_SIZE, NotAHive
from portal.hives.index import HiveIndex
from portal.hives.logs import replay
from portal.hives.names import fold
from portal.hives.reader import Hive, Key
from portal.hives.records import Unreadable, Value
lazy from portal.hives.marvin import marvin32
lazy from portal.hives.scanner import Scanner

__all__ = [
    "MAX_FILE_SIZE",
    "Difference",
    "Finding",
    "Hive",
    "HiveIndex",
    "Key",
    "NotAHive",
    "Unreadable",
    "Value",
    "diff",
    "fold",
    "replay",
    "scan",
    "warm_up",
]


def scan(data: bytes) -> HiveIndex:
    """Validate and index a hive, going on past damage. Raises NotAHive."""
    hive = Hive(data)  # first, so that what is no hive is refused at once
    return Scanner(hive, data).index()


def warm_up() -> None:
    """Compile the kernels, or load them from the cache, so that no later call waits for it."""
    scan(b"regf".ljust(8192, b"\0"))
    marvin32(memoryview(bytes(4)))
