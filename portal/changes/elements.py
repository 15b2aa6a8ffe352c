"""Values and files that are lists: PATH and its kin, Registry.pol and scripts.ini."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from portal.changes import rulebook
from portal.changes.model import VOLUME, Address, Op
from portal.changes.patterns import Patterns
from portal.formats import policy, registry, text
from portal.hives import fold


class Element(NamedTuple):
    label: str  # what an address calls it
    meaning: object  # equal when two elements of one label do the same
    raw: Any  # what its form needs to write it

    @property
    def key(self) -> str:
        return key_of(self.label)


class Form(Hashable, Protocol):
    types: tuple[int, ...]  # of the values that can have this form

    def parse(self, data: bytes) -> list[Element]:
        """Raises ValueError if the data does not have this form."""

    def build(self, elements: Sequence[Element], like: bytes) -> bytes:
        """Laid out and encoded as `like` is."""


class _Delimited:
    types: tuple[int, ...] = (registry.SZ, registry.EXPAND_SZ)

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter

    def parse(self, data: bytes) -> list[Element]:
        entries = re.findall(f'(?:"[^"]*"|[^{self.delimiter}])+', registry.string(data))
        return [Element(entry, None, entry) for entry in entries if entry.strip()]

    def build(self, elements: Sequence[Element], like: bytes) -> bytes:
        ending = self.delimiter if registry.string(like).endswith(self.delimiter) else ""
        joined = self.delimiter.join(element.raw for element in elements)
        return registry.encode(f"{joined}{ending}\0")


class _Strings:
    types: tuple[int, ...] = (registry.MULTI_SZ,)

    def parse(self, data: bytes) -> list[Element]:
        entries = registry.strings(data)
        if "" in entries:
            raise ValueError("Windows stops reading at an empty string")
        return [Element(entry, None, entry) for entry in entries]

    def build(self, elements: Sequence[Element], like: bytes) -> bytes:
        return registry.encode_strings([element.raw for element in elements])


class _Policy:
    types: tuple[int, ...] = ()

    def parse(self, data: bytes) -> list[Element]:
        # Setting a value and deleting it share a label, so that they conflict.
        return [
            Element(f"{record.key}:{record.setting}", (fold(record.name), *record[2:]), record)
            for record in policy.parse(data)
        ]

    def build(self, elements: Sequence[Element], like: bytes) -> bytes:
        return policy.build(element.raw for element in elements)


class ScriptEntry(NamedTuple):
    section: str
    name: str  # a command, or the name of a plain setting
    argument: str
    is_command: bool


class _Scripts:
    types: tuple[int, ...] = ()

    def parse(self, data: bytes) -> list[Element]:
        return [
            Element(f"{entry.section}:{entry.name}", entry.argument, entry)
            for section, settings in _sections(data).items()
            for entry in self._entries(section, settings)
        ]

    def build(self, elements: Sequence[Element], like: bytes) -> bytes:
        sections: dict[str, list[str]] = {}
        numbers: Counter[str] = Counter()
        for section, name, argument, is_command in (element.raw for element in elements):
            lines = sections.setdefault(fold(section), [f"[{section}]"])
            if is_command:
                number = numbers[fold(section)]
                lines += [f"{number}CmdLine={name}", f"{number}Parameters={argument}"]
                numbers[fold(section)] += 1
            else:
                lines.append(f"{name}={argument}")
        model = (like and text.decode(like)) or text.Text("", "utf-16-le", b"\xff\xfe")
        # The first line stays empty, as in the files that Windows writes.
        lines = ["", *(line for lines in sections.values() for line in lines), ""]
        return model.encode(model.newline.join(lines))

    def _entries(self, section: str, settings: dict[str, str]) -> Iterator[ScriptEntry]:
        numbered: dict[int, dict[str, str]] = {}
        for name, value in settings.items():
            if match := re.fullmatch(r"(\d{1,6})(cmdline|parameters)", name.lower()):
                numbered.setdefault(int(match[1]), {})[match[2]] = value
            else:
                yield ScriptEntry(section, name, value, False)
        for number, entry in sorted(numbered.items()):
            if "cmdline" not in entry:
                raise ValueError(f"entry {number} has no command")
            yield ScriptEntry(section, entry["cmdline"], entry.get("parameters", ""), True)


def _sections(data: bytes) -> dict[str, dict[str, str]]:
    decoded = text.decode(data)
    if decoded is None:
        raise ValueError("it is not text")
    sections: dict[str, dict[str, str]] = {}
    settings = None
    for line in filter(None, map(str.strip, decoded.lines)):
        name, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            settings = sections.setdefault(line[1:-1], {})
        elif settings is None or not equals or name in settings:
            raise ValueError("it has a line that is neither a section nor a new setting")
        else:
            settings[name] = value
    return sections


_FORMS: dict[str, Form] = {
    "semicolons": _Delimited(";"),
    "commas": _Delimited(","),
    "strings": _Strings(),
    "policy": _Policy(),
    "scripts": _Scripts(),
}
_LISTS = Patterns(
    (pattern, _FORMS[form])
    for form, patterns in rulebook.load("lists").items()
    for pattern in patterns
)


def form_of(address: Address) -> Form | None:
    if address.area != VOLUME and address.name is None:
        return None
    return next(iter(_LISTS.labels(address)), None)


def key_of(label: str) -> str:
    return fold(label.strip().rstrip("\\"))


def by_key(elements: Sequence[Element]) -> dict[str, Element]:
    """In order of first mention. Raises ValueError if one label has two meanings."""
    found: dict[str, Element] = {}
    for element in elements:
        if found.setdefault(element.key, element).meaning != element.meaning:
            raise ValueError("one entry appears twice, with different settings")
    return found


def differences(form: Form, before: bytes, after: bytes) -> list[tuple[Op, str]]:
    """The elements that differ; none if they do not tell it all, as with a new order."""
    try:
        old, new = by_key(form.parse(before)), by_key(form.parse(after))
    except ValueError:
        return []
    if [key for key in old if key in new] != [key for key in new if key in old]:
        return []
    found = [(Op.REMOVED, element.label) for key, element in old.items() if key not in new]
    for key, element in new.items():
        if key not in old:
            found.append((Op.ADDED, element.label))
        elif old[key].meaning != element.meaning:
            found.append((Op.CHANGED, element.label))
    return found
