"""The scan-hive and diff-hives commands. They need no database, and only read."""

import gc
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from portal.hives import (
    MAX_FILE_SIZE,
    Difference,
    HiveIndex,
    Key,
    NotAHive,
    Unreadable,
    Value,
    diff,
    replay,
    scan,
)
lazy from portal.changes.masking import show
lazy from portal.changes.model import Address, KeyState, Kind, ValueState

SOUND, DAMAGED, REFUSED = 0, 1, 2
PIPE_CLOSED = 141  # what a shell reports for SIGPIPE
LOG_SUFFIXES = (".log", ".log1", ".log2")
NEXT_STEP = r"Name a hive file, such as Windows\System32\config\SYSTEM or NTUSER.DAT."


class Refused(Exception):
    """A file cannot be used. Says why, and what to do."""


def scan_hives(files: Sequence[Path], as_json: bool) -> int:
    return _run(lambda: max((_scan_hive(file, as_json) for file in files), default=SOUND))


def diff_hives(a: Path, b: Path, as_json: bool) -> int:
    return _run(lambda: _diff_hives(a, b, as_json))


def _run(command: Callable[[], int]) -> int:
    # A third of start-up would go to threads for linear algebra, and to collecting garbage among
    # Numba's imports. A scan has no use for the first, and makes none of the second.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    try:
        code = command()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or Python complains at exit
        return PIPE_CLOSED
    finally:
        gc.freeze()
        gc.enable()
    return code


def _scan_hive(file: Path, as_json: bool) -> int:
    try:
        index, was_replayed = _load(file)
    except Refused as refusal:
        _warn(str(refusal))
        return REFUSED
    if as_json:
        findings = [
            {"kind": f.kind, "severity": f.severity, "path": f.path} for f in index.findings
        ]
        counts = {"keys": index.keys, "values": index.values}
        print(
            json.dumps({"file": str(file), "status": index.status, **counts, "findings": findings})
        )
    else:
        counts_text = f"{_count(index.keys, 'key')}, {_count(index.values, 'value')}"
        _say(f"{file}: {index.status}{' after applying its logs' * was_replayed}, {counts_text}")
        for finding in index.findings:
            _say(f"  {finding.severity:7}  {finding.kind}  {finding.path}")
            _say(f"           {finding.message} {finding.at_load}")
    return DAMAGED if index.status == "damaged" else SOUND


def _diff_hives(a: Path, b: Path, as_json: bool) -> int:
    try:
        before, after = _load(a)[0], _load(b)[0]
    except Refused as refusal:
        _warn(str(refusal))
        return REFUSED
    for file, index in ((a, before), (b, after)):
        if index.status == "damaged":
            _warn(
                f"{file} is damaged, so parts may be unreadable. Run scan-hive on it for details."
            )
        elif index.status == "dirty":
            _warn(f"{file} may lack its latest changes. Put its .LOG1 and .LOG2 files beside it.")
    if as_json:
        _print_json(diff(before, after))
    else:
        _print_plain(diff(before, after), hive_name=b.stem.upper())
    return SOUND


def _load(file: Path) -> tuple[HiveIndex, bool]:
    """The index of a hive, and whether logs were applied to it."""
    try:
        primary = _read(file)
        names = {file.name.lower() + suffix for suffix in LOG_SUFFIXES}
        logs = sorted(path for path in file.parent.iterdir() if path.name.lower() in names)
        data = replay(primary, [_read(log) for log in logs if log.is_file()])
        return scan(data), data is not primary
    except FileNotFoundError:
        raise Refused(f"{file} does not exist. Check the path.") from None
    except OSError as error:
        cause = f"Cannot read {error.filename or file}: {error.strerror}."
        raise Refused(f"{cause} Check the path and its permissions, or use a copy.") from None
    except NotAHive as cause:
        raise Refused(f"{file} is not a registry hive: {cause}. {NEXT_STEP}") from None


def _read(file: Path) -> bytes:
    size = file.stat().st_size
    if not file.is_file():
        raise Refused(f"{file} is {'a folder' if file.is_dir() else 'not a file'}. {NEXT_STEP}")
    if size > MAX_FILE_SIZE:
        raise Refused(f"{file} is larger than the 2 GiB that a hive can be. {NEXT_STEP}")
    return file.read_bytes()


def _print_json(differences: Iterator[Difference]) -> None:
    changes = [{"kind": d.kind, "op": d.op, "path": d.path, "name": d.name} for d in differences]
    print(json.dumps({"changes": changes}))


def _print_plain(differences: Iterator[Difference], hive_name: str) -> None:
    count = 0
    for difference in differences:
        count += 1
        name = "" if difference.name is None else f" : {difference.name or '(default)'}"
        _say(f"{difference.op:10}  {difference.kind:10}  {difference.path}{name}")
        if difference.kind == "value" or difference.op == "changed":
            for sign, state in (("-", difference.before), ("+", difference.after)):
                if state:
                    _say(f"    {sign} {_show(hive_name, difference, state)}")
    _say(_count(count, "change"))


def _show(hive_name: str, difference: Difference, state: Key | Value) -> str:
    kind, address = Kind(difference.kind), Address(hive_name, difference.path, difference.name)
    if isinstance(state, Value):
        return show(kind, address, ValueState(state.type, state.data))
    try:
        class_name = state.class_name if kind is Kind.KEY else b""
        return show(kind, address, KeyState(state.security, state.is_link, class_name))
    except Unreadable:
        return "(partly unreadable)"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _say(line: str) -> None:
    print(
        _printable(line).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
    )


def _warn(line: str) -> None:
    print(_printable(line), file=sys.stderr)


def _printable(line: str) -> str:
    """Names in a hive may hold anything, including what would drive a terminal."""
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else f"<U+{ord(char):04X}>" for char in line)
