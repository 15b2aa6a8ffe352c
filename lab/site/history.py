"""What the site's people have already done in the portal when the demo opens."""

from collections.abc import Sequence

from lab.site.client import ACTIVE, Client, Json
from lab.site.model import Lineage
from lab.site.story import FINANCE, LEGACY_IE9, OPERATIONS, PROD, TEST

NOT_BOOTED = "The same build has run on the pilot device in test since last week."


def await_captures(operator: Client, lineage: Lineage) -> None:
    """Return once every released version is captured, and the lineage has no job left."""
    known = operator.by_name("/lineages")[lineage.name]
    _await_idle(operator, known["id"])
    for vdisk in known["vdisks"]:
        for version in operator.all(f"/vdisks/{vdisk['id']}/versions"):
            # Its background capture failed. A second try either succeeds or tells why.
            if version["snapshot"] is None and version["access"] != "maintenance":
                operator.run(f"/versions/{version['id']}/capture")
    _await_idle(operator, known["id"])


def add_promotions(operator: Client, approver: Client, lineages: Sequence[Lineage]) -> None:
    if FINANCE in lineages:
        _plan_waiting_change(operator, FINANCE)
    if OPERATIONS in lineages:
        _release(operator, approver, _plan_waiting_change(operator, OPERATIONS))


def add_deep_scans(operator: Client, lineages: Sequence[Lineage]) -> None:
    """They find a file that changed under the same size and time. The portal then traces it."""
    if LEGACY_IE9 in lineages:
        for environment in (TEST, PROD):
            top = operator.version_id(LEGACY_IE9.vdisk(environment), len(LEGACY_IE9.shared))
            findings = operator.all(f"/versions/{top}/findings")
            if not any(finding["kind"] == "zeroed_file" for finding in findings):
                operator.run(f"/versions/{top}/scan", deep=True)


def _await_idle(operator: Client, lineage_id: int) -> None:
    # Queued comes first: a job that starts between the two questions is then still seen.
    while jobs := [
        j for s in ACTIVE for j in operator.all(f"/jobs?lineage={lineage_id}&state={s}")
    ]:
        operator.wait(jobs[0])


def _plan_waiting_change(operator: Client, lineage: Lineage) -> Json:
    """The promotion to prod of the version that only test has, planned now or earlier."""
    title, last_shared = lineage.test[0].description, len(lineage.shared)
    target = operator.by_name("/vdisks")[lineage.vdisk(PROD)]["id"]
    for promotion in operator.all(f"/promotions?vdisk={target}"):
        if promotion["title"] == title:
            return promotion
    comparison = operator.run(
        "/comparisons",
        before=operator.version_id(lineage.vdisk(TEST), last_shared),
        after=operator.version_id(lineage.vdisk(TEST), last_shared + 1),
    )
    change_set = operator.run("/change-sets", title=title, comparison=comparison["id"])
    return operator.run("/promotions", change_sets=[change_set["id"]], vdisk=target)


def _release(operator: Client, approver: Client, promotion: Json) -> None:
    """Take whichever steps the promotion has not taken yet."""
    path = f"/promotions/{promotion['id']}"

    def state() -> object:
        return operator.get(path)["state"]

    operator.wait(operator.get(path)["job"])
    if state() == "failed":
        operator.run(f"{path}/plan")
    if state() == "planned":
        approver.post(f"{path}/approve", digest=approver.get(path)["digest"])
    if state() == "approved":
        operator.run(f"{path}/apply")
    if state() == "verified":
        approver.run(f"{path}/release", access="production", overrides={"booted": NOT_BOOTED})
