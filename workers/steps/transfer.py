"""Bringing files from a mounted version into the store. Only chunks that it lacks travel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from portal.actions import attempts
from portal.actions.checks import require_live
from portal.actions.store import ChunkWriter, blob_of, missing_chunks, save_blobs
from portal.errors import Refused
from portal.models import Access, Blob, Version
from workers.remote import images
from workers.run import Run
from workers.steps.farm import ref, scratch


@contextmanager
def mounted(run: Run, version: Version) -> Iterator[tuple[str, images.Survey]]:
    """The version, read-only, and a token to read it by. The vDisk must be freshly read."""
    version.refresh_from_db()
    require_live(version)
    if version.access == Access.MAINTENANCE and version.device_count:
        raise Refused(f"A device is running {version} and may write to it. Shut that down first.")
    run.need(run.farm.mount_lock)
    run.step(f"Reading {version}")
    with scratch(run) as token:
        yield token, images.survey(run.server, ref(version), token)
    attempts.unlock(run.job, run.farm.mount_lock)


def fetch(run: Run, token: str, files: Sequence[images.RemoteFile]) -> list[Blob]:
    pieces = {piece.sha256: piece for file in files for piece in file.pieces}
    missing = missing_chunks(pieces)
    wanted = [piece for piece in pieces.values() if piece.sha256 in missing]
    if pieces:
        size = sum(piece.size for piece in wanted)
        run.log(f"Fetching {len(wanted):,} of {len(pieces):,} chunks ({size / 2**20:,.1f} MB)")
    with ChunkWriter() as writer:
        images.download(run.server, token, wanted, lambda it, data: writer.add(it.sha256, data))
    blobs = [blob_of(file.sha256, file.pieces) for file in files]
    save_blobs(blobs)
    return blobs
