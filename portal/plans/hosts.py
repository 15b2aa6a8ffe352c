"""Hosts, shares and addresses that a plan names, that no value covers and the target never held.

The name that nobody thought to give a value is the one that causes the outage.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import batched, chain

from portal.changes import masking
from portal.changes.keeping import SMALL_TEXT, is_text_path
from portal.changes.model import Address, FileState, State, ValueState
from portal.changes.reader import Reader
from portal.formats import registry, text
from portal.plans.ledger import Ledger, shown_path
from portal.plans.library import Library
from portal.plans.model import Operation
from portal.plans.search import Search

UNKNOWN = "Hosts, shares and addresses that the target does not name and no value covers"

_NAME = r"[a-z0-9][a-z0-9_-]*+(?:\.[a-z0-9_-]++)*+"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_SETTING = r"(?:server|host)(?:name)?|data source"
# Each pattern follows the text without which it cannot match, as that is far quicker to look for.
_PATTERNS = [
    (signs, re.compile(pattern))
    for signs, pattern in (
        (("\\\\",), rf"(?<![\w\\:.%])\\\\++({_NAME}(?:\\[\w$.-]+)?)"),
        (("://",), rf"://(?:[^\s/@]{{1,200}}@)?({_NAME})"),
        (("@",), rf"(?<![\w.])\d{{4,5}}@({_NAME})"),
        (
            ("server", "host", "data source"),
            rf"""(?:{_SETTING})(?:"\s+value)?"?\s*=\s*["']?(?:tcp:)?({_NAME})(?![\w.-]*[:/]\D)""",
        ),
        # Only private addresses, as most others are version numbers.
        (
            ("10.", "172.", "192.168."),
            rf"(?<![\w.])((?:10\.{_OCTET}|172\.(?:1[6-9]|2\d|3[01])|192\.168)"
            rf"\.{_OCTET}\.(?!0){_OCTET})(?![\w.])",
        ),
    )
]
_HOST_LISTS = frozenset(
    {"listofddcs", "brokersvcname", "cloudconnectorlist", "specifiedlicenseservers"}
)
_NO_HOST = re.compile(r"\d+|true|false|yes|no|none|auto|default|local|localhost|127\.0\.0\.1")
_IGNORED = re.compile(
    r"""(?:xmlns[:\w]*|schemalocation)\s*=\s*["'][^"']*|version"?\s*[=:]?\s*["']?[\d.]+"""
)
_MOST_HOSTS = 50
_BLOCK = 1024 * 1024


def warn_of_unknown_hosts(
    operations: Sequence[Operation],
    target: Reader,
    values: Collection[str],
    source_values: Collection[str],
    library: Library,
    ledger: Ledger,
) -> None:
    finder = _Finder([*values, *source_values], library)
    named: dict[str, str] = {}
    known: set[str] = set()
    for operation in operations:
        if found := finder.hosts(operation.address, operation.after):
            known |= finder.hosts(operation.address, operation.before)
            for host in sorted(found):
                named.setdefault(host, shown_path(operation.address))
    # One that holds a source value is a leftover. One that is only part of a value is not covered.
    hosts = [
        host
        for host in named
        if host not in known and not library.search.in_bytes(_spelled(host).encode()).leftovers
    ]
    # Past the limit, hosts are listed without first being looked for in the target.
    for data in chain([" ".join(values).encode()], _texts_of(target)):
        sought = {host: host for host in hosts[:_MOST_HOSTS] if host not in known}
        if not sought:
            break
        chunks = (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
        known.update(hit.value_name for hit in Search(sought, ()).in_chunks(chunks).leftovers)
    for host in hosts:
        if host not in known:
            ledger.warn(UNKNOWN, f"{_spelled(host)} (in {named[host]})", limit=_MOST_HOSTS)


def _spelled(host: str) -> str:
    return rf"\\{host}" if "\\" in host else host


def _texts_of(target: Reader) -> Iterator[bytes]:
    """Its hives, then the text files that programs have brought."""
    yield from map(target.hive_bytes, target.image.hives)
    hashes = {
        entry.sha256
        for entry in map(target.entry, filter(is_text_path, target.file_paths()))
        if entry and entry.links == 1 and entry.size <= SMALL_TEXT
    }
    contents = target.image.contents
    for batch in batched(contents.read_each([*contents.find(hashes).values()]), 50, strict=False):
        yield b"\n\n".join(batch)


class _Finder:
    def __init__(self, values: Collection[str], library: Library) -> None:
        self._library = library
        # Any name in one of the site's own domains is a host, wherever it stands.
        domains = {
            domain
            for value in values
            for name in re.findall(_NAME, value.lower())
            for domain in re.findall(r"(?<=.)(?:\.[a-z][\w-]*){2}$", name)
        }
        self._patterns = _PATTERNS + [
            ((it,), re.compile(rf"(?<![\w.@-])([a-z0-9][\w.-]*{re.escape(it)})(?![\w-])"))
            for it in domains
        ]

    def hosts(self, address: Address, state: State | None) -> set[str]:
        words = self._words(address, state)
        if not words or not self._found(words.lower()) or masking.is_secret(address):
            return set()
        return self._found(_IGNORED.sub("", masking.mask(words).lower()))

    def _found(self, words: str) -> set[str]:
        return {
            host
            for signs, pattern in self._patterns
            if any(map(words.__contains__, signs))
            for host in pattern.findall(words)
            if not _NO_HOST.fullmatch(host.partition("\\")[0])
        }

    def _words(self, address: Address, state: State | None) -> str:
        if isinstance(state, ValueState) and state.type in registry.STRING_TYPES:
            words = registry.decode(state.data).replace("\0", "\n")
            if (address.name or "").lower() in _HOST_LISTS:
                return "\n".join(f"host={word}" for word in re.split(r"[\s,;]+", words) if word)
            return f"{address.name}={words}"
        if isinstance(state, FileState) and state.size <= SMALL_TEXT and is_text_path(address.path):
            data = self._library.read(state) or b""
            decoded = text.decode(data)
            return decoded.text if decoded else masking.file_text(address, data) or ""
        return ""
