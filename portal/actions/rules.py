"""Site rules, and bringing what is stored into line with them."""

from collections.abc import Sequence

from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import save_valid
from portal.actions.jobs import enqueue
from portal.actions.planning import replan_all
from portal.changes.classes import BUILT_IN
from portal.changes.site_rules import RuleKind
from portal.errors import Invalid
from portal.models import Job, JobKind, Role, SiteRule, User
from portal.queries.lookup import require_role
from portal.queries.rules import tidy_patterns

MOST_RULES = 500


@writing()
def save_rule(
    actor: User,
    rule: SiteRule | None,
    name: str,
    kind: RuleKind,
    patterns: Sequence[str],
    instruction: str,
) -> tuple[SiteRule, Job]:
    require_role(actor, Role.ADMIN, "change the rules")
    if rule is None and SiteRule.objects.count() >= MOST_RULES:
        raise Invalid(f"A site has at most {MOST_RULES} rules. Add the patterns to one of them.")
    if name.strip().casefold() in {taken.casefold() for taken in BUILT_IN}:
        raise Invalid("name: A rule that ships with the portal has this name. Choose another.")
    if kind is RuleKind.MANUAL and not instruction.strip():
        raise Invalid("instruction: Say what must be done by hand in place of these changes.")
    verb, rule = ("changed", rule) if rule else ("added", SiteRule())
    rule.name, rule.kind, rule.patterns = name.strip(), kind, [*tidy_patterns(kind, [*patterns])]
    rule.instruction = instruction.strip() if kind is RuleKind.MANUAL else ""
    rule.saved_by, rule.saved_at = actor, timezone.now()
    save_valid(rule)
    summary = f"{verb.capitalize()} the {kind} rule “{rule}”: {' · '.join(rule.patterns)}"
    record(actor, f"rule.{verb}", summary, rule=rule.pk)
    return rule, _reclassify(actor)


@writing()
def remove_rule(actor: User, rule: SiteRule) -> Job:
    require_role(actor, Role.ADMIN, "change the rules")
    record(actor, "rule.removed", f"Removed the {rule.kind} rule “{rule}”", rule=rule.pk)
    rule.delete()
    return _reclassify(actor)


@writing()
def reapply_rules(actor: User) -> Job:
    """For when an upgrade brought other rules, or the last such job did not finish."""
    require_role(actor, Role.ADMIN, "apply the rules again")
    record(actor, "rule.reapplied", "Asked to apply the rules to the stored changes again")
    return _reclassify(actor)


def _reclassify(actor: User) -> Job:
    replan_all()
    return enqueue(actor, JobKind.RECLASSIFY, "Apply the rules", None, needs=["rules"])
