"""The rules that ship in rules/, loaded and ready to match."""

import hashlib
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from portal.changes import site_rules
from portal.changes.model import Address, Class
from portal.changes.patterns import Patterns, glob

DOMAIN_POLICY = "Set by domain GPO"
SERVICING = "Windows updates and roles"
DRIVERS = "Drivers"
OTHER_CONTROL_SETS = "Other control sets"


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    change_class: Class
    instruction: str
    otherwise: Class  # of a manual rule's changes when nothing was installed
    programs: tuple[re.Pattern[str], ...]


@dataclass(frozen=True)
class Match:
    """What the patterns say of one address."""

    rules: tuple[Rule, ...]  # that cover it: identity first, then manual, then noise
    exempt_from: frozenset[Rule]
    evidence_for: frozenset[Rule]  # counts only for the rule that holds the change
    sign_for: frozenset[Rule]  # counts although the change itself may be carried
    is_package: bool


def load(name: str) -> dict[str, Any]:
    return tomllib.loads(files("portal.changes").joinpath(f"rules/{name}.toml").read_text("utf-8"))


def _read_rules() -> tuple[dict[str, Rule], Patterns[tuple[Rule, str]]]:
    rules, patterns = {}, []
    for change_class in (Class.IDENTITY, Class.MANUAL, Class.NOISE):
        for table in load(change_class)["rule"]:
            rule = rules[table["name"]] = Rule(
                table["name"],
                change_class,
                table.get("instruction", ""),
                Class(table.get("otherwise", change_class)),
                tuple(map(glob, table.get("programs", ()))),
            )
            for role in ("paths", "except", "evidence", "signs", "packages"):
                patterns += [(pattern, (rule, role)) for pattern in table.get(role, ())]
    return rules, Patterns(patterns)


RULES, _PATTERNS = _read_rules()
_FILES = "identity", "manual", "noise", "secrets"
FINGERPRINT = hashlib.sha256(repr([load(name) for name in _FILES]).encode()).digest()


@cache
def shipped() -> list[site_rules.Rule]:
    """For people to read: each rule with the places that it covers."""
    kinds, secrets = site_rules.RuleKind, load("secrets")
    return [
        site_rules.Rule(
            table["name"],
            kind,
            (*table["paths"], *(f"except {it}" for it in table.get("except", ()))),
            table.get("instruction", ""),
        )
        for kind in (kinds.IDENTITY, kinds.MANUAL, kinds.NOISE)
        for table in load(kind)["rule"]
    ] + [
        site_rules.Rule(
            "Secrets",
            kinds.SECRET,
            (*secrets["data"], *secrets["names"]),
            f"Also whatever is named with one of these words: {', '.join(secrets['words'])}.",
        )
    ]


def match(address: Address) -> Match:
    return _match(_PATTERNS.labels(address))


@cache
def _match(labels: frozenset[tuple[Rule, str]]) -> Match:
    def having(*roles: str) -> frozenset[Rule]:
        return frozenset(rule for rule, role in labels if role in roles)

    covering = having("paths") - having("except")
    return Match(
        tuple(rule for rule in RULES.values() if rule in covering),
        having("except"),
        having("evidence", "packages"),
        having("signs"),
        bool(having("packages")),
    )
