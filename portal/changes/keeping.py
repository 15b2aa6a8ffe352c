"""Which files a capture hashes, and whose contents it keeps."""

from portal.changes import paths, rulebook
from portal.changes.model import VOLUME, Address, Class
from portal.changes.patterns import Patterns
from portal.formats.filelist import Entry
from portal.hives import fold

SMALL_TEXT = 1024 * 1024

_TEXT_SUFFIXES = frozenset(
    [
        "bat",
        "cfg",
        "cmd",
        "conf",
        "config",
        "csv",
        "ica",
        "ini",
        "json",
        "ora",
        "pol",
        "properties",
        "ps1",
        "psd1",
        "psm1",
        "rdp",
        "reg",
        "sites",
        "txt",
        "udl",
        "vbs",
        "xml",
        "yaml",
        "yml",
    ]
)
_TEXT_FOLDERS = paths.TASKS, rf"{paths.SYSTEM32}\drivers\etc"
_NEVER_READ = Patterns(
    (pattern, True)
    for pattern in (
        r"\{pagefile.sys,swapfile.sys,hiberfil.sys,System Volume Information}",
        r"<System32>\config\{{SAM,SECURITY}{,.*},RegBack}",
    )
)


def is_text_path(path: str) -> bool:
    """Whether the name says that this is a text or policy file."""
    return paths.suffix(path) in _TEXT_SUFFIXES or any(
        paths.is_within(path, folder) for folder in _TEXT_FOLDERS
    )


def should_hash(entry: Entry) -> bool:
    """Noise is hashed too, since verifying does not trust the noise rules."""
    if entry.is_folder or entry.reparse or entry.error:
        return False
    path = fold(entry.path)
    if path in paths.HIVE_PATHS or path in paths.HIVE_LOGS:
        return False
    return not _NEVER_READ.labels(Address(VOLUME, entry.path))


def should_keep(entry: Entry, changed: bool) -> bool:
    is_small_text = entry.size <= SMALL_TEXT and is_text_path(entry.path)
    if not (changed or is_small_text) or not should_hash(entry):
        return False
    if may_be_carried(entry.path):
        return True
    rules = rulebook.match(Address(VOLUME, entry.path)).rules
    return is_small_text and rules[0].change_class is not Class.MANUAL


def may_be_carried(path: str) -> bool:
    """Whether a change to this file can be of class carry, which may depend on other changes."""
    return all(
        rule.otherwise is Class.CARRY for rule in rulebook.match(Address(VOLUME, path)).rules
    )
