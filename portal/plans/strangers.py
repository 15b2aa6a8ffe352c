"""Accounts that a plan names, that no value covers, and that the target never held."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from portal.changes import masking, paths
from portal.changes.model import ValueState
from portal.changes.reader import Reader
from portal.formats import security
from portal.plans.codec import short_id
from portal.plans.ledger import shown_path
from portal.plans.model import Leftover, Operation

_DOMAIN_SID = re.compile(r"S-1-5-21(?:-\d{1,10}){3,4}")
_BINARY_SID = re.compile(rb"\x01\x05\0\0\0\0\0\x05\x15\0\0\0.{16}", re.DOTALL)
_TEXT_SID = re.compile(rb"S-1-5-21(?:-\d{1,10}){3,4}")


def unknown_accounts(
    operations: Sequence[Operation], target: Reader, values: Iterable[str]
) -> list[Leftover]:
    """One leftover for each SID of a machine or domain, however many places name it."""
    known = {sid for value in values for sid in _DOMAIN_SID.findall(value.upper())}
    places = defaultdict(list)
    for operation in operations:
        for sid in _sids_written(operation):
            if sid not in known and sid.rpartition("-")[0] not in known:
                places[sid].append(operation.address)
    held = _sids_held(target) if places else set()
    return [
        Leftover(
            short_id(
                target.image.contents.naming_key,
                sid,
                [paths.identity(address) for address in addresses],
            ),
            shown_path(addresses[0]),
            masking.show_name(addresses[0]),
            sid,
            "an account that the target does not know"
            + (f", here and in {len(addresses) - 1:,} more places" if addresses[1:] else ""),
        )
        for sid, addresses in sorted(places.items())
        if sid not in held
    ]


def _sids_written(operation: Operation) -> set[str]:
    address, before, after = operation.address, operation.before, operation.after
    if after is None:
        return set()
    name = paths.leaf(address.path) if address.name is None else address.name
    sids = set() if before else set(_DOMAIN_SID.findall(name.upper()))
    if isinstance(after, ValueState):
        return sids | _sids_in(after.data)
    return sids | _sids_of_descriptor(after.security)


@lru_cache(maxsize=4096)
def _sids_of_descriptor(descriptor: bytes) -> frozenset[str]:
    return frozenset(_sids_in(descriptor))


def _sids_in(data: bytes) -> set[str]:
    binary = {security.read_sid(found) for found in set(_BINARY_SID.findall(data))}
    return binary | {found.decode() for found in _TEXT_SID.findall(data.replace(b"\0", b""))}


def _sids_held(target: Reader) -> set[str]:
    stores = [*map(target.hive_bytes, target.image.hives), *target.descriptors.values()]
    return {sid for data in stores for sid in _sids_in(data)}
