"""Values that a site has not named yet, from what differs between two of its environments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count

from portal.changes.keeping import SMALL_TEXT, is_text_path
from portal.changes.masking import MASK, file_text
from portal.changes.model import FileState, Kind, Op
from portal.errors import Invalid
from portal.hives import fold
from portal.models import Comparison, Environment
from portal.plans.library import Library
from portal.plans.likely_values import differing_names
from portal.plans.rewrite import Rewriter
from portal.plans.search import Search
from portal.plans.values import ValueMap
from portal.queries.changes import CARRY_OR_UNATTRIBUTED, require_ready
from portal.queries.images import StoredContents, picks_of
from portal.queries.values import values_of

MOST_SUGGESTIONS, MOST_FILES, EXAMPLES = 100, 500, 5


@dataclass(frozen=True)
class SuggestedValue:
    name: str
    texts: dict[str, str]  # by environment
    count: int  # of the places where the two differ in this way
    places: list[str]  # the first few


def environments_of(comparison: Comparison) -> tuple[Environment, Environment] | None:
    """None unless its sides lie in two different ones."""
    one, other = (side.version.vdisk.environment for side in (comparison.before, comparison.after))
    return (one, other) if one and other and one != other else None


def suggest_values(comparison: Comparison) -> list[SuggestedValue]:
    """From masked text, so no secret is suggested. The most widespread come first."""
    require_ready(comparison)
    environments = environments_of(comparison)
    if environments is None:
        raise Invalid("Both versions are in one environment. Compare a test one with a prod one.")
    names = environments[0].name, environments[1].name
    own, other = (values_of(side.version.vdisk) for side in (comparison.before, comparison.after))
    library = Library(StoredContents(), Search({}, ()))
    rewriter = Rewriter.of(ValueMap(own, other), library)
    known = {fold(text) for text in other.values()}
    found = defaultdict(list)
    for place, before, after in _differing_texts(comparison, library):
        for pair in differing_names(rewriter.text(before), after, names):
            if fold(pair[0]) not in known:
                found[fold(pair[0]), fold(pair[1])].append((place, pair))
    taken = {*own, *other}
    suggestions: dict[str, SuggestedValue] = {}
    for (text, _), hits in sorted(found.items(), key=lambda item: -len(item[1])):
        if text not in suggestions and len(suggestions) < MOST_SUGGESTIONS:
            places = list(dict.fromkeys(place for place, _ in hits))
            taken.add(name := _name(places[0], taken))
            texts = dict(zip(names, hits[0][1], strict=True))
            suggestions[text] = SuggestedValue(name, texts, len(places), places[:EXAMPLES])
    return list(suggestions.values())


def _differing_texts(comparison: Comparison, library: Library) -> Iterator[tuple[str, str, str]]:
    rows = comparison.changes.filter(CARRY_OR_UNATTRIBUTED, op=Op.CHANGED).order_by("pk")
    for row in rows.filter(before_text__endswith="_SZ)", after_text__endswith="_SZ)"):
        place = f"{row.path}:{row.element or row.name}"
        yield place, row.before_text.rpartition(" (")[0], row.after_text.rpartition(" (")[0]
    files = rows.filter(kind=Kind.FILE, element=None).values_list("pk", "path")
    ids = [id for id, path in files if is_text_path(path)][:MOST_FILES]
    for pick in picks_of(comparison, rows.filter(pk__in=ids)):
        change = pick.change
        texts = [
            file_text(change.address, library.read(state) or b"")
            for state in (change.before, change.after)
            if isinstance(state, FileState) and state.size <= SMALL_TEXT
        ]
        if len(texts) == 2 and texts[0] and texts[1] and MASK not in texts:
            yield change.path, texts[0], texts[1]


def _name(place: str, taken: set[str]) -> str:
    last = re.split(r"[\\:]", place)[-1].partition(".")[0]
    stem = re.sub(r"[^a-z0-9]+", "_", last.lower()).strip("_").lstrip("0123456789_")[:50] or "value"
    return next(it for it in chain([stem], (f"{stem}_{n}" for n in count(2))) if it not in taken)
