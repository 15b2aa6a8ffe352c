"""Environment values as a spreadsheet: a row for each name, a column for each environment."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from portal.formats import text

NAME, LINEAGE = "name", "lineage"
# Any other column is refused, since it may be a misspelt environment.
_REMARKS = re.compile(r"(?:comment|description|note|remark)s?")
_SEPARATORS = ",;\t|"


class Cell(NamedTuple):
    line: int
    environment: str
    lineage: str  # empty for the environment's own value
    name: str
    text: str


def parse(data: bytes, environments: Collection[str]) -> list[Cell]:
    """The cells that are filled. Raises ValueError, with the line, the cause and the next step."""
    (start, header), *rows = _table(data)
    columns = [title.lower() for title in header]
    for title in filter(None, columns):
        if title not in (NAME, LINEAGE, *environments) and not _REMARKS.fullmatch(title):
            raise ValueError(
                f"Line {start}: the column “{title}” is no environment. "
                f"Use {', '.join([NAME, *environments, LINEAGE])}."
            )
        if columns.count(title) > 1:
            raise ValueError(f"Line {start}: there are two columns “{title}”. Keep one.")
    cells: dict[tuple[str, ...], Cell] = {}
    for line, row in rows:
        if [title.lower() for title in row] == columns:
            continue  # two files were joined
        fields = dict(zip(columns, row, strict=False))
        if any(it and not (at < len(columns) and columns[at]) for at, it in enumerate(row)):
            raise ValueError(
                f"Line {line} has a cell under no heading. Put text with separators in quotes."
            )
        name, lineage = fields.pop(NAME, "").lower(), fields.pop(LINEAGE, "")
        if not name:
            raise ValueError(f"Line {line} has no name. Give it one, or remove the line.")
        for environment in environments:
            words = fields.get(environment, "")
            if "\n" in words or "\r" in words:
                raise ValueError(f"Line {line} has a line break in a value. Remove it.")
            cell = Cell(line, environment, lineage, name, words)
            first = (
                cells.setdefault((environment, lineage.casefold(), name), cell) if words else cell
            )
            if first.text != words:
                raise ValueError(f"Lines {first.line} and {line} both set {name}. Keep one.")
    if not cells:
        raise ValueError("The file holds no value. Add a line for each name under the headings.")
    return list(cells.values())


def _table(data: bytes) -> list[tuple[int, list[str]]]:
    """From the headings on, which tell the separator. A title may stand above them."""
    decoded = text.decode(data)
    if decoded is None:
        raise ValueError("The file is not text. Save it from the spreadsheet as CSV.")
    # Excel's plain CSV is in the Windows code page.
    words = data.decode("cp1252", "replace") if decoded.encoding == "ascii" else decoded.text
    for separator in _SEPARATORS:
        for at, (_, row) in enumerate(_rows(words, separator, strict=False)):
            if NAME in map(str.lower, row) and sum(map(bool, row)) > 1:
                return list(_rows(words, separator, strict=True))[at:]
    raise ValueError("No line holds the headings. Begin with one such as: name,test,prod")


def _rows(words: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(words, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as problem:
        raise ValueError(f"Line {reader.line_num}: {problem}. Check its quotes.") from None
