"""What a capture learns of files whose contents it does not keep, and hands on to the next."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from portal.changes import paths, rulebook
from portal.changes.model import VOLUME, Address, Class
from portal.formats.filelist import Entry
from portal.scans import contents
from portal.scans.contents import Defect

# Programs write these through mapped memory, which leaves the modified time alone.
_DATABASE = re.compile(r"bin|btr|chk|data?|db(-.*)?|edb|etl|evtx|jfm|jrs|log|map|sdf|sqlite.*")
_CHANGED = Defect("silent_change", "Its contents changed while its size and time did not")


class Flaw(NamedTuple):
    path: str
    sha256: str
    kind: str
    problem: str
    is_certain: bool
    was: str  # the hash that it had under the same size and time; empty if it had no other


Flaws = Mapping[str, Flaw]  # by folded path


def sample_size(entry: Entry) -> int | None:
    """How much of the file `find_flaw` needs, if it needs any."""
    size = contents.sample_size(entry.path, entry.size)
    return None if size is None or _is_noise(entry.path) else size


def find_flaw(entry: Entry, sample: bytes | None, assumed: str, old: Flaw | None) -> Flaw | None:
    """`assumed` is the hash that its size and time promised, if any. `old` is its last flaw."""
    was = ""
    if old and old.was and old.sha256 == entry.sha256:
        was = old.was
    elif assumed and assumed != entry.sha256 and not _changes_unseen(entry.path):
        was = old.was if old and old.was else assumed
    was = "" if was == entry.sha256 else was  # someone has put it back
    defect = None if sample is None else contents.inspect(entry.path, sample, entry.size)
    if defect or was:
        return Flaw(entry.path, entry.sha256, *(defect or _CHANGED), was)
    return None


def pack(flaws: Flaws) -> bytes:
    return json.dumps(flaws, sort_keys=True).encode()


def unpack(data: bytes) -> Flaws:
    return {path: Flaw(*fields) for path, fields in json.loads(data).items()}


def _is_noise(path: str) -> bool:
    rules = rulebook.match(Address(VOLUME, path)).rules
    return any(rule.change_class is Class.NOISE for rule in rules)


def _changes_unseen(path: str) -> bool:
    return bool(_DATABASE.fullmatch(paths.suffix(path))) or _is_noise(path)
