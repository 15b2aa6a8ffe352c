"""Turns picks into steps: changes in the target's terms, with addresses that are safe to write."""

import re
from dataclasses import dataclass, replace

from portal.changes import elements, paths, rulebook
from portal.changes.model import VOLUME, Address, Change, Class, Op, State, ValueState
from portal.formats import registry
from portal.hives import fold
from portal.plans.ledger import Blocked
from portal.plans.model import Pick
from portal.plans.rewrite import Rewriter

_DEEPEST = 512
_LONGEST_NAME, _LONGEST_VALUE_NAME = 255, 16383
_BAD_FILE_NAME = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|[. ]$|^(?:CON|PRN|AUX|NUL|COM\d|LPT\d)(?:\.|$)', re.IGNORECASE
)
_CONTROL_SET = re.compile(r"\\(?:CURRENTCONTROLSET|CONTROLSET\d+)(?=\\|$)")


@dataclass(frozen=True, slots=True)
class Step:
    pick: Pick
    address: Address  # rewritten, with CurrentControlSet still unresolved
    base: State | None
    theirs: State | None

    @property
    def rewritten(self) -> bool:
        change = self.pick.change
        return self.theirs != change.after or self.address != change.address


def is_held_back(pick: Pick) -> bool:
    """Identity and manual changes are never written, nor is any control set but the active one."""
    change = pick.change
    if pick.verdict.change_class in (Class.IDENTITY, Class.MANUAL):
        return True
    is_inactive = change.address.area == "SYSTEM" and not change.control_set
    if is_inactive and _CONTROL_SET.match(fold(change.address.path)):
        return change.op is not Op.UNREADABLE
    rules = rulebook.match(change.address).rules
    return bool(rules) and rules[0].change_class is Class.IDENTITY


def is_writable_name(name: str, is_file: bool) -> bool:
    is_bad = _BAD_FILE_NAME.search(name) if is_file else "\\" in name or "\0" in name
    return not is_bad and 0 < len(name) <= _LONGEST_NAME


class Translator:
    def __init__(self, rewriter: Rewriter, control_set: str) -> None:
        self._rewriter, self._control_set = rewriter, control_set
        self._paths: dict[tuple[str, str], str] = {}
        self._origins: dict[object, object] = {}
        self._lists: dict[State | None, State | None] = {}

    def step(self, pick: Pick) -> Step:
        """Raises Blocked."""
        change = pick.change
        if change.op is Op.UNREADABLE:
            raise Blocked(
                "It could not be read in the source, so what changed is unknown. "
                "Repair the source, or leave this change out.",
                "corruption",
            )
        address = self._address(change.address)
        return Step(
            pick, address, self._state(change, change.before), self._state(change, change.after)
        )

    def _state(self, change: Change, state: State | None) -> State | None:
        if change.address.element is not None:
            # Every element of a list holds the whole list, so each list is rewritten once.
            if state not in self._lists:
                self._lists[state] = self._rewriter.state(change.address, state)
            return self._lists[state]
        if isinstance(state, ValueState) and state.type == registry.LINK and change.control_set:
            old, new = (registry.encode(name) for name in (change.control_set, self._control_set))
            state = replace(state, data=state.data.replace(old, new))
        return self._rewriter.state(change.address, state)

    def _address(self, source: Address) -> Address:
        if not source.path.startswith(paths.ROOT) or source.path.count("\\") > _DEEPEST:
            raise Blocked("Its path is not one that Windows can hold. Leave this change out.")
        name, element = source.name, source.element
        address = Address(
            source.area,
            self._path(source.area, source.path),
            name and self._rewriter.text(name),
            element and self._rewriter.text(element),
        )
        if address.name and (len(address.name) > _LONGEST_VALUE_NAME or address.name[-1] == "\0"):
            raise Blocked("Windows cannot write a value of this name. Leave this change out.")
        if address.area == VOLUME and fold(address.path) in paths.HIVE_PATHS | paths.HIVE_LOGS:
            raise Blocked("A hive is written by key, never as a file. Leave this change out.")
        if name is not None or element is not None:
            self._claim(_place(address), _place(source), address)
        return address

    def _path(self, area: str, path: str) -> str:
        """Name by name, so that a value with a backslash cannot move something elsewhere."""
        place = area, path
        if path != paths.ROOT and place not in self._paths:
            parent, name = paths.parent(path), paths.leaf(path)
            if not (area == "SYSTEM" and _CONTROL_SET.fullmatch(fold(path))):
                name = self._rewriter.text(name)
            if not is_writable_name(name, is_file=area == VOLUME) or path.startswith("\\\\"):
                raise Blocked(
                    f'"{name}" is not a name that can be written safely. '
                    "Rename it in the source, or leave this change out."
                )
            rewritten = paths.join(self._path(area, parent), name)
            self._claim((area, fold(rewritten)), (area, fold(path)), Address(area, rewritten))
            self._paths[place] = rewritten
        return self._paths.get(place, path)

    def _claim(self, place: object, origin: object, address: Address) -> None:
        if self._origins.setdefault(place, origin) != origin:
            raise Blocked(
                f"Two names in the source both become the same one under {paths.full(address)} "
                "once rewritten. Pick only one of them.",
                "leftovers",
            )


def _place(address: Address) -> object:
    return paths.identity(address), address.element and elements.key_of(address.element)
