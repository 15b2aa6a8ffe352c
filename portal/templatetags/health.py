from collections.abc import Sequence

from django import template

from portal.models import Finding, User, VDisk
from portal.queries import health
from portal.scans.finding import GRAVEST_FIRST

register = template.Library()


@register.filter
def traced(findings: Sequence[Finding]) -> list[health.Traced]:
    """The gravest first."""
    return health.traced(sorted(findings, key=lambda it: GRAVEST_FIRST.index(it.severity)))


@register.filter
def damaged_vdisks(user: User) -> list[VDisk]:
    return health.damaged_vdisks(user)
