"""Sets of ids as text, such as 4-9,12. picker.js reads and writes the same form."""

from collections.abc import Iterable
from itertools import groupby

from portal.errors import Invalid
from portal.web.base import number


def spell(ids: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(ids)), lambda pair: pair[1] - pair[0])
    ranges = ([id for _, id in run] for _, run in runs)
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in ranges)


def parse(text: str, at_most: int) -> list[int]:
    ids: list[int] = []
    for part in filter(None, text.split(",")):
        first, _, last = part.partition("-")
        run = range(number(first), number(last or first) + 1)
        if len(ids) + len(run) > at_most:
            raise Invalid("More is picked than the comparison holds. Load the page again.")
        ids += run
    return ids
