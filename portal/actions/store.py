"""Writing chunks and blobs. Both are named by content, so writing one twice is harmless."""

import hashlib
from collections.abc import Iterable, Sequence
from compression import zstd
from types import TracebackType
from typing import Protocol, Self

from portal.models import Blob
from portal.models.encryption import encrypt
from portal.models.store import CHUNK_ENTRY, binary_cursor, id_of

CHUNK_SIZE = 16 * 1024
BATCH_BYTES = 4 * 2**20


class Measured(Protocol):
    @property
    def sha256(self) -> str: ...

    @property
    def size(self) -> int: ...


class ChunkWriter:
    def __init__(self) -> None:
        self._zstd = zstd.ZstdCompressor()
        self._batch: dict[bytes, bytes] = {}
        self._batch_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if error is None:
            self._flush()

    def add(self, sha256: str, data: bytes) -> None:
        id = id_of(sha256)
        self._batch[id] = encrypt(self._zstd.compress(data, self._zstd.FLUSH_FRAME), id)
        self._batch_bytes += len(data)
        if self._batch_bytes >= BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        _insert_new("portal_chunk (id, data)", "bytea", "bytea", rows=self._batch.items())
        self._batch, self._batch_bytes = {}, 0


def missing_chunks(sha256s: Iterable[str]) -> set[str]:
    names = {id_of(sha256): sha256 for sha256 in sha256s}
    with binary_cursor() as cursor:
        for (id,) in cursor.execute("SELECT id FROM portal_chunk WHERE id = ANY(%b)", [[*names]]):
            del names[id]
    return set(names.values())


def blob_of(sha256: str, pieces: Sequence[Measured]) -> Blob:
    return _blob(sha256, [(piece.sha256, piece.size) for piece in pieces])


def save_blobs(blobs: Iterable[Blob]) -> None:
    """Only once all their chunks are stored."""
    rows = [(blob.id, blob.size, blob.entries) for blob in blobs]
    _insert_new("portal_blob (id, size, entries)", "bytea", "bigint", "bytea", rows=rows)


def store_chunks(chunks: Sequence[bytes]) -> Blob:
    whole = hashlib.sha256()
    for chunk in chunks:
        whole.update(chunk)
    hashes = [hashlib.sha256(chunk).hexdigest() for chunk in chunks]
    missing = missing_chunks(hashes)
    with ChunkWriter() as writer:
        for sha256, chunk in zip(hashes, chunks, strict=True):
            if sha256 in missing:
                writer.add(sha256, chunk)
    blob = _blob(whole.hexdigest(), list(zip(hashes, map(len, chunks), strict=True)))
    save_blobs([blob])
    return blob


def store_bytes(data: bytes) -> Blob:
    return store_chunks([data[at : at + CHUNK_SIZE] for at in range(0, len(data), CHUNK_SIZE)])


def _blob(sha256: str, pieces: Sequence[tuple[str, int]]) -> Blob:
    entries = b"".join(CHUNK_ENTRY.pack(id_of(piece), size) for piece, size in pieces)
    return Blob(id_of(sha256), sum(size for _, size in pieces), entries)


def _insert_new(table: str, *types: str, rows: Iterable[Sequence[object]]) -> None:
    # In order of id, so that two captures of like images cannot deadlock.
    columns = [list(column) for column in zip(*sorted(map(tuple, rows)), strict=True)]
    arrays = ", ".join(f"%b::{type}[]" for type in types)
    if columns:
        with binary_cursor() as cursor:
            query = f"INSERT INTO {table} SELECT * FROM unnest({arrays}) ON CONFLICT DO NOTHING"
            cursor.execute(query.encode(), columns)
