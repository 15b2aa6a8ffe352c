"""Blobs: ordered lists of chunks, each kept once, compressed and encrypted."""

import hmac
import secrets
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from compression import zstd
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import Any

import psycopg
from django.db import connection, models

from portal.errors import Refused
from portal.models.encryption import EncryptedTextField, decrypt

CHUNK_ENTRY = struct.Struct("<32sI")  # id and plain size
CHUNKS_PER_QUERY = 256


class NamingKey(models.Model):
    """Keys the ids of chunks and blobs: a bare hash would let a thief test guesses of a file.

    It is kept under a data key, so that data keys can change while ids stay.
    """

    key = EncryptedTextField()

    def __str__(self) -> str:
        return "naming key"


@cache
def naming_key() -> bytes:
    """Made by the launcher's first start, before any transaction that could roll it back."""
    row, _ = NamingKey.objects.get_or_create(pk=1, defaults={"key": secrets.token_hex(32)})
    return bytes.fromhex(row.key)


def id_of(sha256: str) -> bytes:
    return hmac.digest(naming_key(), bytes.fromhex(sha256), "sha256")


class Chunk(models.Model):
    id = models.BinaryField(primary_key=True)
    data = models.BinaryField()  # key id, nonce, then zstd under AES-GCM

    def __str__(self) -> str:
        return bytes(self.id).hex()


class Blob(models.Model):
    id: models.BinaryField[bytes, bytes] = models.BinaryField(primary_key=True)
    size = models.BigIntegerField()
    entries = models.BinaryField()  # a CHUNK_ENTRY for each chunk

    def __str__(self) -> str:
        return bytes(self.id).hex()

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        end = self.size if size is None else min(offset + size, self.size)
        if offset >= end:
            return b""
        ids, starts = self._layout
        first, last = bisect_right(starts, offset) - 1, bisect_left(starts, end)
        data = b"".join(_read_chunks(ids[first:last]))
        return data[offset - starts[first] : end - starts[first]]

    def chunks(self) -> Iterator[bytes]:
        return _read_chunks(self._layout[0])

    @cached_property
    def _layout(self) -> tuple[list[bytes], list[int]]:
        entries = list(CHUNK_ENTRY.iter_unpack(self.entries))
        return [id for id, _ in entries], [0, *accumulate(size for _, size in entries)]


def read_each(blobs: Sequence[Blob]) -> Iterator[bytes]:
    """Many small blobs share a query."""
    chunks = _read_chunks([id for blob in blobs for id in blob._layout[0]])
    for blob in blobs:
        yield b"".join(islice(chunks, len(blob._layout[0])))


def binary_cursor() -> psycopg.Cursor[Any]:
    """Django's own cursors send bytes as hex text, at twice the size."""
    connection.ensure_connection()
    cursor: psycopg.Cursor[Any] = psycopg.Cursor(connection.connection)
    cursor.format = psycopg.pq.Format.BINARY
    return cursor


def _read_chunks(ids: list[bytes]) -> Iterator[bytes]:
    for start in range(0, len(ids), CHUNKS_PER_QUERY):
        wanted = ids[start : start + CHUNKS_PER_QUERY]
        with binary_cursor() as cursor:
            found = dict(
                cursor.execute("SELECT id, data FROM portal_chunk WHERE id = ANY(%b)", [wanted])
            )
        for id in wanted:
            if id not in found:
                raise Refused("A chunk is missing from the database. Restore it from a backup.")
            yield zstd.decompress(decrypt(found[id], id))
