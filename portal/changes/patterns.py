r"""Matches addresses against many patterns at once, one name at a time.

A pattern is a path such as SYSTEM\Select or \Windows\Temp, and covers all that lies beneath.
With `:name` it covers only those values of that one key. `*` stands for any part of one name,
`**` for any number of names, and `{a,b}` for either. Case and Wow6432Node are ignored.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

from portal.changes import paths
from portal.changes.model import Address
from portal.hives import fold

_SHORT_FORMS = {
    "<Control>": rf"SYSTEM{paths.CONTROL_SET}\Control",
    "<Services>": f"SYSTEM{paths.SERVICES}",
    "<SessionManager>": f"SYSTEM{paths.SESSION_MANAGER}",
    "<CurrentVersion>": f"SOFTWARE{paths.CURRENT_VERSION}",
    "<WindowsNT>": f"SOFTWARE{paths.WINDOWS_NT}",
    "<System32>": paths.SYSTEM32,
}
_OTHER_VIEW = "WOW6432NODE"
CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


class _Node[Label: Hashable]:
    def __init__(self, repeats: bool = False) -> None:
        self.repeats = repeats
        self.exact: dict[str, _Node[Label]] = {}
        self.wild: dict[re.Pattern[str], _Node[Label]] = {}
        self.deep: _Node[Label] | None = None
        self.labels: set[Label] = set()
        self.values: list[tuple[re.Pattern[str], Label]] = []

    def child(self, name: str) -> _Node[Label]:
        if name == "**":
            self.deep = self.deep or _Node(repeats=True)
            return self.deep
        if "*" in name:
            return self.wild.setdefault(glob(name), _Node())
        return self.exact.setdefault(name, _Node())


class Patterns[Label: Hashable]:
    def __init__(self, patterns: Iterable[tuple[str, Label]]) -> None:
        self._root: _Node[Label] = _Node()
        self._walk = lru_cache(maxsize=4096)(self._walk_from_root)
        for pattern, label in patterns:
            for choice in spelled_out(pattern):
                self._add(choice, label)

    def labels(self, address: Address) -> frozenset[Label]:
        """The labels of every pattern that covers the address."""
        path = fold(address.area + address.path).rstrip("\\")
        if address.name is None and "\\" in path:
            parent, _, name = path.rpartition("\\")
            return _step(*self._walk(parent), name)[1]
        nodes, labels = self._walk(path)
        if address.name is None:
            return labels
        name = fold(address.name)
        return labels.union(
            label for node in nodes for pattern, label in node.values if pattern.fullmatch(name)
        )

    def _add(self, pattern: str, label: Label) -> None:
        path, colon, value_name = pattern.partition(":")
        node = self._root
        for name in path.split("\\"):
            node = node if name == _OTHER_VIEW else node.child(name)
        if colon:
            node.values.append((glob(value_name), label))
        else:
            node.labels.add(label)

    def _walk_from_root(self, path: str) -> tuple[set[_Node[Label]], frozenset[Label]]:
        nodes = {self._root}
        labels: frozenset[Label] = frozenset()
        for name in path.split("\\"):
            nodes, labels = _step(nodes, labels, name)
        return nodes, labels


def glob(pattern: str) -> re.Pattern[str]:
    """For matching a folded name."""
    first, *rest = map(re.escape, fold(pattern).split("*"))
    # Atomic, so that many stars cannot make a match slow.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(f"{first}{middle}.*{rest[-1]}" if rest else first, re.DOTALL)


def spelled_out(pattern: str) -> Iterator[str]:
    """Folded, and without short forms or choices."""
    for short, long in _SHORT_FORMS.items():
        pattern = pattern.replace(short, long)
    return _choices(fold(pattern))


def _step[Label: Hashable](
    nodes: set[_Node[Label]], labels: frozenset[Label], name: str
) -> tuple[set[_Node[Label]], frozenset[Label]]:
    if name == _OTHER_VIEW:
        return nodes, labels
    reached = set()
    for node in nodes:
        if node.repeats:
            reached.add(node)
        if name in node.exact:
            reached.add(node.exact[name])
        for pattern, child in node.wild.items():
            if pattern.fullmatch(name):
                reached.add(child)
    for node in list(reached):
        if node.deep:
            reached.add(node.deep)
        if node.labels:
            labels |= node.labels
    return reached, labels


def _choices(pattern: str) -> Iterator[str]:
    choice = CHOICE.search(pattern)
    if not choice:
        yield pattern
        return
    for option in choice[1].split(","):
        yield from _choices(pattern[: choice.start()] + option + pattern[choice.end() :])
