"""A plan's operations as bytes, and the ids that name its parts."""

from collections.abc import Iterable
from hashlib import sha256

from portal.changes.codec import dumps, loads, revive
from portal.plans.model import Operation


def pack_operations(operations: Iterable[Operation]) -> bytes:
    return dumps(list(operations))


def unpack_operations(data: bytes) -> list[Operation]:
    return [Operation(*revive(*fields)) for fields in loads(data)]


def digest(*parts: object) -> str:
    return sha256(dumps(parts)).hexdigest()


def short_id(*parts: object) -> str:
    return digest(*parts)[:32]
