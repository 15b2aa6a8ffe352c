"""Guessing from their names which vDisks are one image in different environments."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

SYNONYMS = {
    "test": {"tst", "testing", "qa", "uat"},
    "prod": {"prd", "production", "live"},
    "dev": {"development"},
}
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")  # also splits Win10Test


@dataclass(frozen=True)
class Named:
    name: str
    places: Sequence[str]  # the names of its store, site and farm


def pair(vdisks: Sequence[Named], environments: Sequence[str]) -> dict[str, dict[str, int]]:
    """By lineage name and environment, the index of a vDisk. What is in doubt is left out.

    The last environment takes a vDisk that names none, if a namesake is in an earlier one.
    """
    meanings = {word: name for name in environments for word in SYNONYMS.get(name, ())}
    meanings |= {name: name for name in environments}
    groups: dict[str, list[tuple[str, str | None, int]]] = defaultdict(list)
    for index, vdisk in enumerate(vdisks):
        stem, named = _without_environments(vdisk.name, meanings)
        for place in vdisk.places:
            named = named or _without_environments(place, meanings)[1]
        if len(named) < 2 and stem:
            key = re.sub(r"[\W_]", "", stem).casefold()
            groups[key].append((stem, min(named, default=None), index))
    lineages = {}
    for members in groups.values():
        chosen = {environment or environments[-1]: index for _, environment, index in members}
        if len(chosen) == len(members) and any(environment for _, environment, _ in members):
            lineages[members[0][0]] = {
                name: chosen[name] for name in environments if name in chosen
            }
    return lineages


def _without_environments(name: str, meanings: dict[str, str]) -> tuple[str, set[str]]:
    named = {meanings[word] for word in map(str.lower, WORD.findall(name)) if word in meanings}
    rest = WORD.sub(lambda word: "" if word[0].lower() in meanings else word[0], name)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", rest).strip("-_. "), named
