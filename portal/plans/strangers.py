"""Accounts and hosts that a plan names, that no value covers, and that the target never held."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from portal.changes import masking, paths
from portal.changes.keeping import is_text_path
from portal.changes.model import FileState, ValueState
from portal.changes.reader import Reader
from portal.formats import registry, security, text
from portal.plans.codec import short_id
from portal.plans.ledger import Ledger, shown_path
from portal.plans.library import SMALL, Library
from portal.plans.model import Leftover, Operation
from portal.plans.search import Search

_DOMAIN_SID = re.compile(r"S-1-5-21(?:-\d{1,10}){3,4}")
_BINARY_SID = re.compile(rb"\x01\x05\0\0\0\0\0\x05\x15\0\0\0.{16}", re.DOTALL)
_TEXT_SID = re.compile(rb"S-1-5-21(?:-\d{1,10}){3,4}")
_HOST = re.compile(
    r"(?:(?<![\w\\:.%])\\\\+|://|\b(?:server|data source|host)\s*=\s*(?:tcp:)?)"
    r"([a-z0-9][a-z0-9_-]*(?:\.[a-z0-9_-]+)*)"
)
_NAMESPACE = re.compile(r"""(?:xmlns[:\w]*|schemalocation)\s*=\s*["'][^"']*""")
_MOST_HOSTS = 50
_BLOCK = 1024 * 1024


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


def warn_of_unknown_hosts(
    operations: Sequence[Operation],
    target: Reader,
    values: Iterable[str],
    library: Library,
    ledger: Ledger,
) -> None:
    """The name that nobody thought to give a value is the one that causes the outage."""
    named: dict[str, str] = {}
    known = {"localhost", "127.0.0.1"}
    for operation in operations:
        if found := set(_hosts(operation, operation.after, library)):
            known.update(_hosts(operation, operation.before, library))
            for host in sorted(found):
                named.setdefault(host, shown_path(operation.address))
    hosts = [host for host in named if host not in known]
    # Past the limit, hosts are listed without first being looked for in the target.
    search = Search({host: host for host in hosts[:_MOST_HOSTS]}, ())
    if search:
        for data in [*map(target.hive_bytes, target.image.hives), " ".join(values).encode()]:
            chunks = (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
            known.update(hit.value_name for hit in search.in_chunks(chunks).leftovers)
    for host in hosts:
        if host not in known:
            message = "Hosts that the target's registry does not name and no value covers"
            ledger.warn(message, f"{host} (in {named[host]})")


def _hosts(operation: Operation, state: object, library: Library) -> Iterator[str]:
    address = operation.address
    if isinstance(state, ValueState) and state.type in registry.STRING_TYPES:
        words = f"{address.name}={registry.decode(state.data)}"
    elif isinstance(state, FileState) and is_text_path(address.path) and state.size <= SMALL:
        decoded = text.decode(library.read(state) or b"")
        words = decoded.text if decoded else ""
    else:
        return
    if _HOST.search(words.lower()) and not masking.is_secret(address):
        yield from _HOST.findall(_NAMESPACE.sub("", masking.mask(words).lower()))
