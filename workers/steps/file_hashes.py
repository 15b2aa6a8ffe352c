"""Turning the server's list of files into a snapshot's, which has their hashes."""

import zlib
from collections.abc import Collection, Iterable, Iterator

from django.conf import settings

from portal.actions.store import store_chunks
from portal.changes.keeping import should_hash, should_keep
from portal.formats import filelist
from portal.hives import fold
from portal.models import Blob, Snapshot
from portal.queries.images import StoredContents
from portal.queries.scans import flaws_of
from portal.scans.flaws import Flaws
from workers.remote import images
from workers.run import Run
from workers.steps.inspecting import inspect_files
from workers.steps.transfer import fetch

LINES_PER_CHUNK = 128  # on average


def hash_and_keep(
    run: Run,
    token: str,
    listing: bytes,
    earlier: Snapshot | None,
    *,
    deep: bool,
    written: Collection[str],
) -> tuple[Blob, Flaws]:
    """Hash and inspect what is new since `earlier`, and store the contents worth keeping."""
    descriptors, lines = filelist.split(listing)
    known = filelist.by_unhashed_line(earlier.files.read()) if earlier else {}
    distrusted = {fold(path) for path in written}
    unsure: dict[int, filelist.Entry] = {}
    assumed: dict[str, str] = {}
    old_flaws = flaws_of(earlier)
    flawed = _lines_of(known, old_flaws)
    flaws = {}
    for at, line in enumerate(lines):
        is_written = distrusted and fold(filelist.parse(line).path) in distrusted
        if line in known and not (deep or is_written):
            lines[at] = known[line]
            if line in flawed:
                flaws[flawed[line]] = old_flaws[flawed[line]]
        elif should_hash(entry := filelist.parse(line)):
            unsure[at] = entry
            if line in known and not is_written:
                assumed[entry.path] = filelist.parse(known[line]).sha256

    keep = {
        entry.path
        for at, entry in unsure.items()
        if should_keep(entry, changed=earlier is not None and lines[at] not in known)
    }
    run.step(f"Hashing {len(unsure):,} of {len(lines):,} files")
    hashed = images.hash_files(run.server, token, [entry.path for entry in unsure.values()], keep)
    kept, read = [], []
    for at, entry in unsure.items():
        file = hashed[entry.path]
        if isinstance(file, int):
            lines[at] = filelist.with_error(lines[at], file)
        else:
            lines[at] = filelist.with_hash(lines[at], file.sha256)
            read.append(entry._replace(sha256=file.sha256, size=file.size))
            kept += [file] if entry.path in keep else []
    fetch(run, token, _within_quota(run, kept))
    flaws |= inspect_files(run, token, read, assumed, old_flaws)
    header = listing.split(b"\n", len(descriptors))[: len(descriptors)]
    return store_chunks(list(_cut_by_name(header + lines))), flaws


def _lines_of(lines: Iterable[bytes], flaws: Flaws) -> dict[bytes, str]:
    """Those of flawed files, each with its folded path."""
    named = ((line, fold(filelist.path_of(line))) for line in lines) if flaws else ()
    return {line: path for line, path in named if path in flaws}


def _within_quota(run: Run, files: list[images.RemoteFile]) -> list[images.RemoteFile]:
    stored = StoredContents().find(file.sha256 for file in files)
    new = sorted((file for file in files if file.sha256 not in stored), key=lambda file: file.size)
    room = settings.CAPTURE_QUOTA_BYTES
    for count, file in enumerate(new):
        room -= file.size
        if room < 0:
            run.log(
                f"The quota leaves no room for the {len(new) - count:,} largest changed files. "
                "A change set fetches those that it picks, while PVS still has this version."
            )
            return new[:count]
    return new


def _cut_by_name(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The cuts depend on names alone, so a new file changes one chunk and shifts no other."""
    chunk = []
    for line in lines:
        chunk.append(line)
        if zlib.crc32(line[: line.index(b"\t")]) % LINES_PER_CHUNK == 0:
            yield b"\n".join([*chunk, b""])
            chunk = []
    if chunk:
        yield b"\n".join([*chunk, b""])
