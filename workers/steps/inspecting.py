"""Looking into the files that a capture has hashed. Only the verdicts are kept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from portal.formats.filelist import Entry
from portal.hives import fold
from portal.queries.images import StoredContents
from portal.scans.flaws import Flaws, find_flaw, sample_size
from workers.remote.samples import read_samples
from workers.run import Run


def inspect_files(
    run: Run, token: str, entries: Sequence[Entry], assumed: Mapping[str, str], old: Flaws
) -> Flaws:
    """`assumed` is by path: the hash that a file had when it last had this size and time."""
    flaws = {}

    def judge(alike: Sequence[Entry], sample: bytes | None) -> None:
        for entry in alike:
            path = fold(entry.path)
            if flaw := find_flaw(entry, sample, assumed.get(entry.path, ""), old.get(path)):
                flaws[path] = flaw

    copies = defaultdict(list)  # most of System32 is in WinSxS too
    for entry in entries:
        copies[entry.sha256, sample_size(entry)].append(entry)
    stored = StoredContents().find(sha256 for sha256, size in copies if size)
    remote = {}
    for (sha256, size), alike in copies.items():
        run.check()
        if not size:
            judge(alike, None if size is None else b"")
        elif sha256 in stored:
            judge(alike, stored[sha256].read(0, size))
        else:
            remote[alike[0].path] = size, alike
    sizes = {path: size for path, (size, _) in remote.items()}
    if sizes:
        run.step(f"Looking into {len(sizes):,} files ({sum(sizes.values()) / 2**20:,.1f} MB)")
    read_samples(run.server, token, sizes, lambda path, sample: judge(remote[path][1], sample))
    return flaws
