"""Changes as bytes, for storing. Any name survives, even one that is not valid Unicode."""

from typing import Any

import msgpack

from portal.changes.model import (
    Address,
    Change,
    FileState,
    KeyState,
    Kind,
    Op,
    PermissionState,
    State,
    ValueState,
)

_STATES: dict[Kind, type[State]] = {
    Kind.KEY: KeyState,
    Kind.VALUE: ValueState,
    Kind.FILE: FileState,
    Kind.PERMISSION: PermissionState,
}


def pack(change: Change) -> bytes:
    sides = change.before, change.after
    return dumps([change.op, change.control_set, change.kind, change.address, *sides])


def unpack(data: bytes) -> Change:
    op, control_set, *rest = loads(data)
    kind, address, before, after = revive(*rest)
    return Change(kind, Op(op), address, before, after, control_set)


def dumps(value: object) -> bytes:
    """A dataclass becomes the list of its fields, so new fields go last and have defaults."""
    return msgpack.packb(value, default=_fields, unicode_errors="surrogatepass")


def loads(data: bytes) -> Any:
    return msgpack.unpackb(data, unicode_errors="surrogatepass")


def revive(
    kind: str, address: list[Any], before: list[Any] | None, after: list[Any] | None
) -> tuple[Kind, Address, State | None, State | None]:
    state = _STATES[Kind(kind)]
    return (
        Kind(kind),
        Address(*address),
        state(*before) if before else None,
        state(*after) if after else None,
    )


def _fields(value: Any) -> list[Any]:
    return [getattr(value, name) for name in value.__dataclass_fields__]
