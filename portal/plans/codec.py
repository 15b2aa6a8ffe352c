"""A plan's operations as bytes, and the ids that name its parts."""

import hmac
from collections.abc import Iterable

from portal.changes.codec import dumps, loads, revive
from portal.plans.model import Operation


def pack_operations(operations: Iterable[Operation]) -> bytes:
    return dumps(list(operations))


def unpack_operations(data: bytes) -> list[Operation]:
    return [Operation(*revive(*fields)) for fields in loads(data)]


def digest(key: bytes, *parts: object) -> str:
    """Keyed: with a bare hash, whoever reads the rest of a plan could try masked passwords."""
    return hmac.digest(key, dumps(parts), "sha256").hex()


def short_id(key: bytes, *parts: object) -> str:
    return digest(key, *parts)[:32]
