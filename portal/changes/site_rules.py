"""The rules that a site adds to those that ship."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from portal.changes.model import Address, Class
from portal.changes.patterns import Patterns


class RuleKind(StrEnum):
    """In the order in which they win."""

    IDENTITY = "identity"
    MANUAL = "manual"
    NOISE = "noise"
    SECRET = "secret"  # masks, and leaves the class alone

    @property
    def takes_from(self) -> tuple[Class, ...]:
        """The classes whose changes such a rule affects."""
        match self:
            case RuleKind.NOISE:
                return (Class.CARRY,)
            case RuleKind.MANUAL:
                return Class.CARRY, Class.NOISE
            case RuleKind.IDENTITY:
                return Class.CARRY, Class.NOISE, Class.MANUAL
            case RuleKind.SECRET:
                return tuple(Class)


@dataclass(frozen=True)
class Rule:
    name: str
    kind: RuleKind
    patterns: tuple[str, ...]
    instruction: str = ""  # of a manual step


class SiteRules:
    def __init__(self, rules: Sequence[Rule] = ()) -> None:
        self.rules = sorted(rules, key=lambda rule: (list(RuleKind).index(rule.kind), rule.name))
        self._patterns = Patterns(
            (pattern, index) for index, rule in enumerate(self.rules) for pattern in rule.patterns
        )

    def covering(self, address: Address) -> list[Rule]:
        if not self.rules:
            return []
        return [self.rules[index] for index in sorted(self._patterns.labels(address))]

    def classing(self, address: Address, change_class: Class) -> Rule | None:
        """The rule that gives a change another class than the shipped rules did."""
        for rule in self.covering(address):
            if rule.kind is not RuleKind.SECRET and change_class in rule.kind.takes_from:
                return rule
        return None

    def is_secret(self, address: Address) -> bool:
        return any(rule.kind is RuleKind.SECRET for rule in self.covering(address))


# Whatever shows an image's data must mask the site's secrets, so they are not left to each caller.
_in_force: ContextVar[Callable[[], SiteRules]] = ContextVar("site_rules")
_NONE = SiteRules()


def in_force() -> SiteRules:
    return _in_force.get(lambda: _NONE)()


@contextmanager
def applying(load: Callable[[], SiteRules]) -> Iterator[None]:
    """Every request and job runs within this. `load` is called once, if the rules are needed."""
    with _in_force.set(cache(load)):
        yield
