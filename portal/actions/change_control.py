"""The paperwork of a promotion: comments, its ticket and its change window."""

from datetime import datetime

from portal.actions.audit import record, writing
from portal.actions.planning import record_step
from portal.actions.promotions import require_state
from portal.errors import Invalid
from portal.models import Policy, Promotion, Role, User
from portal.models.text import spell_time
from portal.queries.lookup import require_role

LONGEST_COMMENT = 4000
LONGEST_TICKET = 200
WINDOW_YEARS = range(2000, 3000)


@writing()
def set_policy(actor: User, requires_ticket: bool) -> Policy:
    require_role(actor, Role.ADMIN, "change the policy")
    policy = Policy.current()
    policy.requires_ticket = requires_ticket
    policy.save()
    needs = "needs a ticket" if requires_ticket else "needs no ticket"
    record(actor, "policy.changed", f"A promotion to a protected environment {needs}")
    return policy


@writing()
def comment(actor: User, promotion: Promotion, text: str) -> None:
    require_role(actor, Role.OPERATOR, "comment on a promotion")
    if not 0 < len(text.strip()) <= LONGEST_COMMENT:
        raise Invalid(f"text: Write a comment of at most {LONGEST_COMMENT:,} characters.")
    record_step(actor, promotion, "commented", f"Commented: {text.strip()}")


@writing()
def set_terms(
    actor: User, promotion: Promotion, ticket: str, opens: datetime | None, closes: datetime | None
) -> None:
    """An approval covers the ticket and the window, so afterwards only an approver moves them."""
    require_role(actor, Role.OPERATOR, "set a ticket or a change window")
    require_state(promotion, Promotion.OPEN, "given a ticket or a change window")
    if promotion.approved_by_id:
        require_role(actor, Role.APPROVER, "change the ticket or window of an approved promotion")
    ticket = " ".join(ticket.split())
    if len(ticket) > LONGEST_TICKET:
        raise Invalid(f"ticket: Give a reference of at most {LONGEST_TICKET} characters.")
    if any(end and end.year not in WINDOW_YEARS for end in (opens, closes)):
        raise Invalid("A change window lies within the years 2000 to 2999. Check its dates.")
    if (opens or closes) and not (opens and closes and opens < closes):
        raise Invalid("A change window needs a start and a later end. Give both, or neither.")
    promotion.ticket, promotion.window_opens, promotion.window_closes = ticket, opens, closes
    promotion.save()
    window = f"{spell_time(opens)} to {spell_time(closes)}" if opens and closes else "none"
    summary = f"Set the ticket ({ticket or 'none'}) and the change window ({window})"
    record_step(actor, promotion, "terms_set", summary)
