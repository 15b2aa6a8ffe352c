"""How the values of a source environment map to those of the target."""

from collections.abc import Mapping

from portal.hives import fold


class ValueMap:
    def __init__(self, source: Mapping[str, str], target: Mapping[str, str]) -> None:
        self.targets = {text for value in target.values() for text in _spellings(value)}
        self.replacements: dict[str, str] = {}  # only of values that differ
        self.names: dict[str, str] = {}  # of each source text that must not arrive
        self.problems: list[tuple[str, str]] = []  # a value's name, and what is wrong
        first: dict[str, str] = {}
        for name, text in sorted(source.items()):
            if not text:
                continue
            wanted = target.get(name, "")
            twin = first.setdefault(fold(text), name)
            if not wanted:
                problem = "The target's environment has no such value. Set it, then plan again."
                self.problems.append((name, problem))
            elif target.get(twin) and fold(target[twin]) != fold(wanted):
                problem = (
                    f"It has the same text as {twin} in the source and another in the target, so "
                    "neither can be rewritten. Make the two agree, or tell them apart."
                )
                self.problems.append((name, problem))
            if fold(text) != fold(wanted):
                self.names |= dict.fromkeys(_spellings(text), name)
                if wanted:
                    self.replacements |= {_escaped(text): _escaped(wanted), text: wanted}


def _spellings(text: str) -> set[str]:
    return {text, _escaped(text)} - {""}


def _escaped(text: str) -> str:
    """As JSON, .reg files and source code write a path."""
    return text.replace("\\", "\\\\")
