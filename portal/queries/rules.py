"""The site's rules, and what a rule would do to the changes that are stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import QuerySet

from portal.changes import drafting, paths, rulebook
from portal.changes.classes import NEVER_WRITTEN
from portal.changes.model import Address, Class, Kind, Op
from portal.changes.site_rules import Rule, RuleKind, SiteRules
from portal.errors import Invalid
from portal.models import ChangeRow, Comparison, SiteRule, User
from portal.queries.changes import require_ready
from portal.queries.lookup import visible

MOST_PATTERNS = 500
PREVIEWED, PREVIEW_ROWS = 200_000, 100
MOST_FOR_A_BOOT = 5000

_CONTROL_SET = re.compile(r"^\\ControlSet\d+(?=\\|$)", re.IGNORECASE)


def site_rules() -> SiteRules:
    return _compiled(tuple(row.rule for row in SiteRule.objects.order_by("pk")))


@lru_cache(maxsize=1)
def _compiled(rules: tuple[Rule, ...]) -> SiteRules:
    return SiteRules(rules)


def address_of(path: str, name: str | None, element: str | None = None, rule: str = "") -> Address:
    """From the way that a row shows it."""
    area, _, inner = path.partition("\\")
    inner = paths.ROOT + inner
    if area == "SYSTEM" and rule != rulebook.OTHER_CONTROL_SETS:
        inner = _CONTROL_SET.sub(lambda _: paths.CONTROL_SET, inner)
    return Address(area, inner, name, element)


def addresses_of(changes: QuerySet[ChangeRow]) -> Iterator[tuple[int, Address]]:
    for row in changes.values_list("pk", "path", "name", "element", "rule"):
        yield row[0], address_of(*row[1:])


def rules_touching(comparison: Comparison, rules: SiteRules) -> list[Rule]:
    found: set[Rule] = set()
    for _, address in addresses_of(comparison.changes.all()) if rules.rules else ():
        found.update(rules.covering(address))
        if address.element is not None:  # a policy record is masked by the key that it sets
            found.update(rule for rule in rules.rules if rule.kind is RuleKind.SECRET)
    return [rule for rule in rules.rules if rule in found]


def tidy_patterns(kind: RuleKind, typed: list[str]) -> tuple[str, ...]:
    typed = [text for text in typed if text.strip()]
    if not 0 < len(typed) <= MOST_PATTERNS:
        raise Invalid(f"patterns: Give from 1 to {MOST_PATTERNS} patterns, one to a line.")
    patterns = []
    for text in typed:
        try:
            patterns.append(drafting.tidy(text))
        except ValueError as problem:
            raise Invalid(f"patterns: “{text[:200]}” is no pattern. {problem}") from None
        if kind is not RuleKind.SECRET and (place := drafting.swallowed_place(patterns[-1])):
            raise Invalid(
                f"patterns: “{text}” covers all of {place}, where installers write. "
                "Name a narrower place."
            )
    return tuple(dict.fromkeys(patterns))


@dataclass(frozen=True)
class Preview:
    patterns: tuple[str, ...]  # as they would be saved
    searched: int  # changes that such a rule could affect, the newest first
    count: int
    groups: dict[str, int]
    idle_patterns: list[str]  # that cover none of them
    changes: list[ChangeRow]  # one for each of the first few places


def preview(user: User, kind: RuleKind, typed: list[str]) -> Preview:
    patterns = tidy_patterns(kind, typed)
    each = SiteRules([Rule(pattern, kind, (pattern,)) for pattern in patterns])
    rows = visible(user, ChangeRow).filter(change_class__in=kind.takes_from).order_by("-pk")
    if kind is not RuleKind.SECRET:
        rows = rows.exclude(rule__in=NEVER_WRITTEN)
    newest = rows.values_list("pk", "group", "path", "name", "element", "rule")[:PREVIEWED]
    groups, idle = Counter[str](), dict.fromkeys(patterns)
    places: dict[Address, int] = {}
    for pk, group, path, name, element, row_rule in newest:
        address = address_of(path, name, element, row_rule)
        if covering := each.covering(address):
            groups[group] += 1
            if len(places) < PREVIEW_ROWS:
                places.setdefault(address, pk)
            for rule in covering:
                idle.pop(rule.name, None)
    examples = list(rows.filter(pk__in=places.values()).order_by("path", "name"))
    return Preview(
        patterns, len(newest), groups.total(), dict(groups.most_common()), list(idle), examples
    )


@dataclass(frozen=True)
class SuggestedRule:
    name: str
    patterns: list[str]


def suggest_rules(comparison: Comparison) -> list[SuggestedRule]:
    """If its later version was only booted and sealed, all that it would carry is noise."""
    require_ready(comparison)
    if (count := comparison.counts.get(Class.CARRY, 0)) > MOST_FOR_A_BOOT:
        raise Invalid(
            f"{count:,} changes are more than a boot makes. "
            "Choose a version that was only booted and sealed."
        )
    by_group = defaultdict(list)
    for row in comparison.changes.filter(change_class=Class.CARRY).order_by("pk"):
        address = address_of(row.path, row.name, row.element)
        is_folder = row.kind == Kind.FILE and row.after_text.startswith("folder")
        if pattern := drafting.narrowest_pattern(Kind(row.kind), Op(row.op), address, is_folder):
            by_group[row.group].append(pattern)
    return [
        SuggestedRule(f"{group[:90]} at boot", drafting.without_repeats(patterns))
        for group, patterns in sorted(by_group.items())
    ]
