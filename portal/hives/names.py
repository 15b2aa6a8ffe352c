"""How Windows compares the names of keys, values and files."""

from functools import cache


@cache
def upper_case_units() -> dict[int, int]:
    """Each UTF-16 unit that has another as its upper case.

    Only pairs that map both ways count, so sharp s, dotless i and the micro sign stay themselves.
    """
    letters = filter(str.islower, map(chr, range(0x10000)))
    return {
        ord(letter): ord(upper)
        for letter in letters
        if len(upper := letter.upper()) == 1 and upper != letter and upper.lower() == letter
    }


def fold(name: str) -> str:
    """The form in which two names are equal if Windows takes them for the same."""
    return name.upper() if name.isascii() else name.translate(upper_case_units())


def split_path(path: str) -> list[str]:
    return [name for name in path.split("\\") if name]


def join_path(path: str, name: str) -> str:
    return path + name if path == "\\" else f"{path}\\{name}"
