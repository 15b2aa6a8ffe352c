"""States and files as text that is safe to show: short, printable, and without secrets."""

import re

from portal.changes import paths, rulebook, site_rules
from portal.changes.elements import Element, ScriptEntry
from portal.changes.model import Address, FileState, KeyState, Kind, State, ValueState
from portal.changes.patterns import Patterns
from portal.formats import policy, registry, security, text

MASK = "••••••"
SHORT = 1000

_SECRETS = rulebook.load("secrets")
_PLACES = Patterns((pattern, role) for role in ("data", "names") for pattern in _SECRETS[role])
_WORDS = "|".join(map(re.escape, _SECRETS["words"]))
_WORD = re.compile(_WORDS)
_HINT = re.compile(rf"{_WORDS}|private key|@|net(?:\.exe)? use|securestring|/[rp]?p\b")
# Each keeps its first group and hides the rest of the match.
_HIDDEN = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)[\s\S]*?(?=-----END|\Z)",
        rf"(<([\w:.-]{{0,60}}(?:{_WORDS})[\w.-]{{0,60}})(?:\s[^<>]*)?(?<!/)>)[\s\S]*?(?=</\2|\Z)",
        rf"""(<\w+\s[^<>]{{0,200}}?(?:{_WORDS})[^<>]{{0,200}}>\s*<value>)[^<]*""",
        rf"""(\bvalue\s*=\s*)(?:"[^"]*"|'[^']*')(?=[^<>]{{0,200}}(?:{_WORDS}))""",
        rf"""((?:{_WORDS})[^<>]{{0,200}}?\bvalue\s*=\s*)(?:"[^"]*"|'[^']*')""",
        rf"""((?:{_WORDS})[\w.\\-]{{0,200}}+["']?+[ \t]*+[=:>]?+[ \t]*+)[^\r\n]+""",
        r"(://[^\s/:@]{1,200}:)[^\s/]{1,200}(?=@)",
        r"(\bnet(?:\.exe)? user? +\S+ +|SecureString +| /r?p[ :])[^\r\n]+",
    )
]
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_BINARIES = frozenset({"exe", "dll", "sys", "ocx", "msi", "msp", "cab", "jar"})
_ATTRIBUTES = {0x1: "read-only", 0x2: "hidden", 0x4: "system", 0x2000: "not indexed"}


def show(kind: Kind, address: Address, state: State | None) -> str:
    if state is None:
        return ""
    if isinstance(state, ValueState):
        return shorten(_show_value(address, state))
    if kind is not Kind.PERMISSION and isinstance(state, FileState):
        return shorten(_show_file(address, state))
    if kind is not Kind.PERMISSION and isinstance(state, KeyState):
        words = "link key" if state.is_link else "key"
        if state.class_name:
            name = MASK if is_secret(address) else mask(registry.string(state.class_name))
            words += f" of class {name}"
        return shorten(f"{words}; {security.describe(state.security)}")
    return security.describe(state.security)


def show_name(address: Address) -> str | None:
    if address.name is None:
        return None
    return MASK if "names" in _PLACES.labels(address) else printable(address.name)


def show_element(address: Address) -> str | None:
    if address.element is None:
        return None
    if site_rules.in_force().is_secret(address):
        return MASK
    key, _, name = address.element.partition(":")
    if "names" in _PLACES.labels(_policy_address(key, name)):
        return printable(f"{key}:{MASK}")
    return printable(mask(address.element))


def show_entry(address: Address, element: Element | None) -> str:
    """One entry of a list, as it stands on one side."""
    if element is None:
        return ""
    if site_rules.in_force().is_secret(address):
        return MASK
    if isinstance(element.raw, policy.Record):
        return shorten(_show_record(element.raw))
    if isinstance(element.raw, ScriptEntry):
        return shorten(mask(f"{element.label} {element.raw.argument}".rstrip()))
    return shorten(mask(element.label))


def file_text(address: Address, data: bytes) -> str | None:
    """None for a binary file."""
    try:
        shown = "\n".join(map(_show_record, policy.parse(data)))
    except ValueError:
        decoded = text.decode(data)
        if decoded is None:
            return None
        shown = mask(decoded.text)
    return MASK if is_secret(address) else printable(shown)


def mask(words: str) -> str:
    if _HINT.search(words.lower()):
        for pattern in _HIDDEN:
            words = pattern.sub(rf"\1{MASK}", words)
    return words


def printable(words: str) -> str:
    """Without the characters that a database or a page cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", words)


def shorten(words: str) -> str:
    return printable(words if len(words) <= SHORT else f"{words[: SHORT - 1]}…")


def is_secret(address: Address) -> bool:
    own_name = f"{paths.leaf(address.path)} {address.name or ''}"
    is_shipped = bool(_WORD.search(own_name.lower()) or _PLACES.labels(address))
    return is_shipped or site_rules.in_force().is_secret(address)


def _show_value(address: Address, value: ValueState) -> str:
    number = registry.number(value.type, value.data)
    # A switch such as DisablePasswordChange gives nothing away.
    if number not in (0, 1) and is_secret(address):
        shown = MASK
    elif number is not None:
        shown = str(number)
    elif value.type in registry.STRING_TYPES:
        is_list = value.type == registry.MULTI_SZ
        plain = "\n".join(registry.strings(value.data)) if is_list else registry.string(value.data)
        shown = mask(plain)
        if shown == plain and "\\" not in plain and _WORD.search(plain.lower()):
            shown = MASK
    elif security.parse(value.data):
        shown = security.describe(value.data)
    elif _HINT.search(value.data.replace(b"\0", b"").decode("latin-1").lower().replace("@", "")):
        shown = MASK
    else:
        shown = value.data[:32].hex(" ")
        if len(value.data) > 32:
            shown += f" … {len(value.data):,} bytes"
    return f"{shown} ({registry.type_name(value.type)})"


def _show_file(address: Address, file: FileState) -> str:
    if file.reparse:
        parts = ["junction or link"]
    elif file.is_folder:
        parts = ["folder"]
    else:
        parts = [f"{file.size:,} bytes"]
        # The hash of a file whose other lines can be read would confirm a guessed password.
        if file.sha256 and paths.suffix(address.path) in _BINARIES and not is_secret(address):
            parts.append(f"SHA-256 {file.sha256[:12]}")
    parts += [name for bit, name in _ATTRIBUTES.items() if file.attributes & bit]
    if file.streams:
        parts.append(f"streams {file.streams}")
    return ", ".join(parts)


def _policy_address(key: str, name: str) -> Address:
    area, _, path = key.partition("\\")
    return Address(area.upper(), paths.ROOT + path, name)


def _show_record(record: policy.Record) -> str:
    address = _policy_address(record.key, record.name)
    value = _show_value(address, ValueState(record.type, record.data))
    return f"{record.key}:{show_name(address)} = {value}"
