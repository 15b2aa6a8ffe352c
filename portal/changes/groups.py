"""Sorts changes into the programs, services, policies and tasks that they belong to."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from portal.changes import inventory, paths
from portal.changes.compare import hashes
from portal.changes.image import Stored
from portal.changes.model import VOLUME, Change, Op, ValueState
from portal.changes.owners import Owners
from portal.changes.reader import Reader
from portal.formats import registry
from portal.hives import fold

WINDOWS = "Windows"
"""The group of what belongs to nothing else."""
POLICY = "Local policy"

_GUID = re.compile(r"\{[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}\}")
_SOFTWARE = r"SOFTWARE(?:\\WOW6432NODE)?"
_CURRENT_VERSION = _SOFTWARE + re.escape(fold(paths.CURRENT_VERSION))
_TASK_CACHE = re.escape(fold(rf"SOFTWARE{paths.WINDOWS_NT}\Schedule\TaskCache"))
_TASK = re.compile(rf"(?:{re.escape(fold(paths.TASKS))}|{_TASK_CACHE}\\TREE)\\(.+)")
_TASK_ID = re.compile(rf"{_TASK_CACHE}\\\w+\\({_GUID.pattern})")
_POLICY = re.compile(
    rf"(?:{re.escape(fold(paths.GROUP_POLICY))}(?:USERS)?|(?:(?:NTUSER|DEFAULT)\\)?"
    rf"(?:{_SOFTWARE}\\POLICIES|{_CURRENT_VERSION}\\(?:POLICIES|GROUP POLICY)))(?:\\|$)"
)
# Keys whose subtrees travel together. Others refer to one by its name.
_UNIT = re.compile(
    rf"(?:{_SOFTWARE}\\CLASSES(?:\\WOW6432NODE)?"
    r"(?:\\(?:CLSID|INTERFACE|TYPELIB|APPID|APPLICATIONS|INSTALLER\\\w+))?"
    rf"|{_CURRENT_VERSION}\\(?:UNINSTALL|APP PATHS|INSTALLER\\(?:USERDATA\\[^\\]+\\)?\w+)"
    rf"|{_SOFTWARE}\\ODBC\\ODBC(?:INST)?\.INI"
    r"|SYSTEM\\CURRENTCONTROLSET\\SERVICES\\EVENTLOG\\[^\\]+"
    r")\\([^\\]+)"
)
_LONGEST_MENTION = 8192


class Grouped(NamedTuple):
    groups: list[str]  # of each change, in order
    anchors: list[str]  # the key, service or task that each is part of, folded; or nothing
    titles: Mapping[str, str]  # of the anchors that are services and tasks


def group_changes(changes: Sequence[Change], before: Reader, after: Reader) -> Grouped:
    return _Grouping(changes, before, after).groups()


class _Grouping:
    def __init__(self, changes: Sequence[Change], before: Reader, after: Reader) -> None:
        self.changes, self.before, self.after = changes, before, after
        programs = [*inventory.programs(before), *inventory.programs(after)]
        self.owners = Owners(programs)
        # The owner of each unit, and of each file that an owned unit names.
        self.owned: dict[str, str] = {}
        for program in programs:
            self.owned[fold(program.key)] = program.name
            if _GUID.fullmatch(fold(program.key)):
                self.owned[_packed(program.key)] = program.name
        self.fallbacks: dict[str, str] = {}
        self.titles: dict[str, str] = {}

    def groups(self) -> Grouped:
        places = [self._place(change) for change in self.changes]
        loose = [
            (change, unit or f"\0{index}")
            for index, (change, (group, unit)) in enumerate(zip(self.changes, places, strict=True))
            if not group
        ]
        self._follow_mentions(loose)
        found = (self._owner(change, unit) for change, unit in loose)
        groups = [group or next(found) for group, _ in places]
        # A new key or folder goes with the first thing in it, as a vendor's goes with its product.
        for index in reversed(range(len(groups) - 1)):
            if _is_new_parent(self.changes[index], self.changes[index + 1]):
                groups[index] = groups[index + 1]
        anchors = [unit for _, unit in places]
        return Grouped(list(map(self.owners.spelled, groups)), anchors, self.titles)

    def _place(self, change: Change) -> tuple[str, str]:
        """The group where the path tells it, else the unit that the change is part of."""
        address = change.address
        path = paths.full(address)
        folded = fold(path)
        if _POLICY.match(folded):
            return POLICY, ""
        if unit := _UNIT.match(folded):
            return "", unit[1]
        if service := inventory.service_of(address.area, address.path):
            return "", self._service(service)
        if task := _TASK.match(folded):
            return "", self._task(path[task.start(1) :])
        if task := _TASK_ID.match(folded):
            key = rf"{paths.WINDOWS_NT}\Schedule\TaskCache\Tasks\{task[1]}"
            name = self.after.text("SOFTWARE", key, "Path")
            name = name or self.before.text("SOFTWARE", key, "Path") or task[1]
            return "", self._task(name.lstrip("\\"))
        return self.owners.of(path), ""

    def _service(self, name: str) -> str:
        unit = f"SERVICE {fold(name)}"
        if unit not in self.fallbacks:
            self.titles[unit] = f"the service {name}"
            sides = self.after, self.before
            files = [file for side in sides for file in inventory.service_files(side, name)]
            owner = next(filter(None, map(self.owners.of, files)), "")
            is_old = all(side.has_key("SYSTEM", rf"{paths.SERVICES}\{name}") for side in sides)
            self.fallbacks[unit] = self.owned[unit] = owner or f"Service {name}"
            if not is_old:
                self.owned |= dict.fromkeys(files, self.owned[unit])
        return unit

    def _task(self, name: str) -> str:
        self.titles.setdefault(f"TASK {fold(name)}", f"the task {name}")
        self.fallbacks.setdefault(f"TASK {fold(name)}", f"Task {name}")
        return f"TASK {fold(name)}"

    def _follow_mentions(self, loose: list[tuple[Change, str]]) -> None:
        tasks = [change for change, unit in loose if unit.startswith("TASK ")]
        kept = self.after.image.contents.find(sha for change in tasks for sha in hashes(change))
        files: dict[str, list[str]] = defaultdict(list)
        names: dict[str, list[str]] = defaultdict(list)
        for change, unit in loose:
            for text in _texts(change, kept):
                files[unit] += paths.files_named_in(text)
                names[unit] += _GUID.findall(fold(text)) or [fold(text)] * (len(text) > 4)
        for unit, named in files.items():
            if owner := next(filter(None, map(self.owners.of, named)), ""):
                self.owned.setdefault(unit, owner)
        # Twice, for chains such as file type, program id, class id.
        for unit, named in [*names.items(), *names.items()]:
            if owner := next(filter(None, map(self.owned.get, named)), ""):
                self.owned.setdefault(unit, owner)
        for unit, named in files.items():
            if unit in self.owned:
                for file in named:
                    self.owned.setdefault(file, self.owned[unit])

    def _owner(self, change: Change, unit: str) -> str:
        if unit in self.owned or unit in self.fallbacks:
            return self.owned.get(unit) or self.fallbacks[unit]
        # Programs name files of Windows too, so only one that came or went can be theirs.
        if change.address.area == VOLUME and change.op in (Op.ADDED, Op.REMOVED):
            return self.owned.get(fold(change.address.path), WINDOWS)
        return WINDOWS


def _is_new_parent(change: Change, following: Change) -> bool:
    outer, inner = change.address, following.address
    return (
        change.op is Op.ADDED
        and outer.name is inner.name is outer.element is None
        and (outer.area, outer.path) == (inner.area, paths.parent(inner.path))
    )


def _texts(change: Change, kept: Mapping[str, Stored]) -> list[str]:
    if change.address.element is not None:
        return [change.address.element]
    state = change.after or change.before
    if isinstance(state, ValueState):
        data = state.data[:_LONGEST_MENTION]
        return [change.address.name or "", registry.decode(data).rstrip("\0")]
    stored = [kept[sha256] for sha256 in hashes(change) if sha256 in kept]
    return [file.read(0, _LONGEST_MENTION).replace(b"\0", b"").decode("latin-1") for file in stored]


def _packed(guid: str) -> str:
    """A product code as Windows Installer spells it in key names."""
    return UUID(guid).bytes_le[::-1].hex()[::-1].upper()
