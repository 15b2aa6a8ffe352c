"""Making and comparing the states of keys, values and files."""

from collections.abc import Mapping

from portal.changes.model import FileState, KeyState, State
from portal.formats.filelist import Entry
from portal.hives import Key

FOLDER, ARCHIVE, NORMAL, _REPARSE_POINT, ENCRYPTED = 0x10, 0x20, 0x80, 0x400, 0x4000
SETTABLE = 0x2007
"""Read-only, hidden, system and not indexed. The other bits say how NTFS stores a file."""


def key_state(key: Key) -> KeyState:
    return KeyState(key.security, key.is_link, key.class_name)


def file_state(entry: Entry, descriptors: Mapping[str, bytes]) -> FileState:
    return FileState(
        entry.attributes,
        entry.size,
        entry.modified,
        entry.sha256,
        descriptors.get(entry.descriptor, b""),
        entry.links,
        entry.reparse,
        entry.streams,
    )


def is_link(state: State | None) -> bool:
    if isinstance(state, FileState):
        return bool(state.reparse or state.attributes & _REPARSE_POINT)
    return isinstance(state, KeyState) and state.is_link


def has_contents(state: FileState) -> bool:
    return not state.is_folder and not is_link(state)


def shape(state: State | None) -> object:
    """What cannot be changed in place: the thing must be deleted and made again."""
    if isinstance(state, FileState):
        return state.is_folder, is_link(state), state.reparse
    if isinstance(state, KeyState):
        return state.is_link, state.class_name
    return None


def same_contents(first: FileState, second: FileState) -> bool:
    if shape(first) != shape(second):
        return False
    if not has_contents(first):
        return True
    if first.sha256 and second.sha256:
        return first.sha256 == second.sha256
    return (first.size, first.modified) == (second.size, second.modified)


def same_file(first: FileState, second: FileState, attributes: int = SETTABLE) -> bool:
    """Equal but for times, permissions, link counts and the attributes not named."""
    return (
        same_contents(first, second)
        and not (first.attributes ^ second.attributes) & attributes
        and first.streams == second.streams
    )
