from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from django.db.models import QuerySet

from portal.errors import Refused
from portal.models import Access, Environment, Farm, Lineage, User, VDisk, Version
from portal.queries.lookup import visible
from portal.queries.pairing import Named, pair

USUAL_ENVIRONMENTS = ("test", "prod")


@dataclass(frozen=True)
class Suggestion:
    name: str
    vdisks: dict[str, VDisk]  # by environment name


def suggest_lineages(user: User) -> list[Suggestion]:
    free = visible(user, VDisk).filter(lineage=None, deleted_at=None)
    vdisks = list(free.select_related("farm", "store").order_by("name", "pk"))
    named = [Named(it.name, [str(it.store or ""), it.site, it.farm.name]) for it in vdisks]
    environments = [it.name for it in Environment.objects.all()] or USUAL_ENVIRONMENTS
    taken = set(Lineage.objects.values_list("name", flat=True))
    return [
        Suggestion(name, {environment: vdisks[index] for environment, index in members.items()})
        for name, members in pair(named, environments).items()
        if name not in taken
    ]


def trial_candidates(farm: Farm) -> QuerySet[Version]:
    """Versions that nothing can be writing to, the quickest to read first."""
    return (
        Version.objects.filter(vdisk__farm=farm, vdisk__is_private=False, deleted_at=None)
        .filter(access=Access.PRODUCTION, is_merged_away=False)
        .select_related("vdisk")
        .order_by("vdisk__size", "vdisk", "-number")
    )


def preflight_report(farm: Farm) -> dict[str, object]:
    """Fit for a bug report: it holds no password, certificate or account name."""
    if not farm.preflight_at:
        raise Refused(f"{farm} has had no preflight. Run one first.")

    def without_account(text: str) -> str:
        return text.replace(farm.username, "the portal's account")

    return {
        "portal_version": _portal_version(),
        "checked_at": farm.preflight_at,
        "authentication": farm.authentication,
        "trust": "pins" if farm.pins else "own CA" if farm.ca_certificate else "system CAs",
        "servers": [
            {
                **server,
                "checks": [
                    check | {part: without_account(check[part]) for part in ("detail", "remedy")}
                    for check in server["checks"]
                ],
            }
            for server in farm.preflight
        ],
    }


def _portal_version() -> str:
    try:
        return version("pvs-portal")
    except PackageNotFoundError:
        return "run from source"
