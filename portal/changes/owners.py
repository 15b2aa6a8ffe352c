"""Tells from a path which program something belongs to."""

import re
from collections.abc import Iterable
from functools import cache

from portal.changes import paths
from portal.changes.inventory import Program
from portal.hives import fold

# Beneath each of these come a vendor's name, then a product's.
_VENDOR_ROOT = re.compile(
    r"(?:\\PROGRAM FILES(?: \(X86\))?(?:\\COMMON FILES)?"
    r"|\\(?:PROGRAMDATA|USERS\\DEFAULT\\APPDATA\\ROAMING)"
    r"(?:\\MICROSOFT\\WINDOWS\\START MENU\\PROGRAMS)?"
    r"|\\USERS\\(?:DEFAULT\\APPDATA\\LOCAL|(?:PUBLIC|DEFAULT)\\DESKTOP)"
    r"|(?:(?:NTUSER|DEFAULT)\\)?SOFTWARE(?:\\WOW6432NODE)?(?:\\POLICIES)?"
    r"|)(?=\\|$)"
)
_WINDOWS_OWN = re.compile(
    r"WINDOWS.*|MICROSOFT|MICROSOFT\.NET|MICROSOFT SHARED|CLASSES|CLIENTS|REGISTEREDAPPLICATIONS"
    r"|USERS|INTERNET EXPLORER|SYSTEM|BOOT.*|RECOVERY|PERFLOGS|ODBC|STARTUP|DESKTOP\.INI"
)
_WORD = re.compile(r"[^\W_]+")
_VERSION = re.compile(r"(?:\s+\(?(?:v?\d[\w.-]*|x64|x86)\)?)+$", re.IGNORECASE)


class Owners:
    def __init__(self, programs: Iterable[Program]) -> None:
        self._programs = sorted(set(programs))
        self._by_folder = {
            program.folder: program.name
            for program in self._programs
            if _vendor_names(program.folder)[0]
        }
        self._named = cache(self._find_named)
        self._made_by = cache(self._find_made_by)
        self._spellings: dict[str, str] = {}

    def of(self, path: str) -> str:
        """For a path with its hive's name. The folded vendor stands in for an unknown program."""
        folded = fold(path)
        if self._by_folder and folded.startswith(paths.ROOT):
            for folder in (folded, *paths.ancestors(folded)):
                if folder in self._by_folder:
                    return self._by_folder[folder]
        vendor, product = _vendor_names(path)
        if not vendor:
            return ""
        if name := self._named(fold(vendor), fold(product)):
            return name
        if _WINDOWS_OWN.fullmatch(fold(vendor)):
            return ""
        if vendor != fold(vendor):
            self._spellings.setdefault(fold(vendor), vendor)
        return fold(vendor)

    def spelled(self, owner: str) -> str:
        """A vendor in the case that the image uses."""
        return self._spellings.get(owner, owner)

    def _find_named(self, vendor: str, product: str) -> str:
        if vendor.startswith("WINDOWS") or product.startswith("WINDOWS"):
            return ""
        names = [
            name
            for name in self._made_by(vendor)
            if _mentions(name, product) or _words(_VERSION.sub("", name)) == _words(vendor)
        ]
        return min(names, key=len, default="")

    def _find_made_by(self, vendor: str) -> list[str]:
        return [
            program.name
            for program in self._programs
            if _mentions(f"{program.name} {program.publisher} {program.folder}", vendor)
        ]


def _vendor_names(path: str) -> tuple[str, str]:
    root = _VENDOR_ROOT.match(fold(path))
    if not root:
        return "", ""
    _, vendor, product, *_ = f"{path[root.end() :]}\\\\".split("\\", 3)
    return vendor.removesuffix(".lnk"), product.removesuffix(".lnk")


def _words(text: str) -> str:
    return "".join(_WORD.findall(fold(text)))


def _mentions(text: str, name: str) -> bool:
    """Whether whole words of the text spell the name, whatever stands between them."""
    spelled = r"[\W_]*".join(map(re.escape, _words(name)))
    return bool(spelled and re.search(rf"(?<![^\W_]){spelled}(?![^\W_])", fold(text)))
