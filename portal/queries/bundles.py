"""A comparison's changes in bundles that can be picked at once: by group, or by path."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, takewhile

from django.db.models import Q, QuerySet

from portal.models import ChangeRow


@dataclass
class Bundle:
    name: str
    ids: list[int]  # rising
    versions: list[int]  # ids of those that brought its changes
    depth: int = 0  # of a subtree: how many names its path has
    rows: list[ChangeRow] = field(default_factory=list)  # the first few, or none

    @property
    def first(self) -> int:
        """Stands for the bundle in URLs."""
        return self.ids[0]

    @property
    def last_shown(self) -> int | None:
        return self.rows[-1].pk if self.rows else None


@dataclass(frozen=True)
class Level:
    """A page of what lies directly in a key or folder."""

    rows: list[ChangeRow]
    subtrees: list[Bundle]
    next: int | None


type _Member = tuple[int, str, int | None]  # id, group or path, version


def groups_of(changes: QuerySet[ChangeRow]) -> list[Bundle]:
    members: dict[str, list[_Member]] = defaultdict(list)
    for member in changes.order_by("pk").values_list("pk", "group", "version"):
        members[member[1]].append(member)
    return [_bundle(name, members[name]) for name in sorted(members, key=str.casefold)]


def unfold(groups: list[Bundle], rows_per_group: int, rows_in_all: int) -> None:
    """Give the first groups their first rows."""
    firsts = [group.ids[:rows_per_group] for group in groups]
    sizes = accumulate(map(len, firsts))
    firsts = [ids for ids, size in zip(firsts, sizes, strict=True) if size <= rows_in_all]
    rows = ChangeRow.objects.in_bulk([id for ids in firsts for id in ids])
    for group, ids in zip(groups, firsts, strict=False):
        group.rows = [rows[id] for id in ids]


def level_of(changes: QuerySet[ChangeRow], top: list[str], skip: int, size: int) -> Level:
    """`top` holds the names of a path: none for the hives and the volume, whose name is empty."""
    if top:
        path = "\\".join(top)
        changes = changes.filter(Q(path=path) | Q(path__startswith=f"{path}\\"))
    depth = len(top)
    children: dict[str | int, list[_Member]] = defaultdict(list)
    for member in changes.order_by("pk").values_list("pk", "path", "version"):
        names = member[1].split("\\", depth + 1)
        children[names[depth] if len(names) > depth else member[0]].append(member)
    entries = sorted(children.values(), key=lambda members: len(members) > 1)
    shown = entries[skip : skip + size]
    single = changes.filter(pk__in=[members[0][0] for members in shown if len(members) == 1])
    return Level(
        list(single.order_by("pk")),
        [_subtree(members, depth) for members in shown if len(members) > 1],
        skip + size if len(entries) > skip + size else None,
    )


def _subtree(members: list[_Member], depth: int) -> Bundle:
    """It reaches down as far as all of its changes go the same way."""
    paths = [path.split("\\") for path in {path for _, path, _ in members}]
    ends = zip(min(paths), max(paths), strict=False)
    names = [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], ends)]
    name = "\\".join(names[depth:])
    return _bundle(f"C:{name}" if depth == 0 and not names[0] else name, members, len(names))


def _bundle(name: str, members: list[_Member], depth: int = 0) -> Bundle:
    versions = sorted({version for _, _, version in members if version})
    return Bundle(name, [id for id, _, _ in members], versions, depth)
