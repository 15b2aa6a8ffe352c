"""Applies or undoes a change, on each server where that is still to do.

A write that is cut short leaves nothing to clean up: the old permissions are stored before it is
sent, and a retry or an undo goes on from whatever it finds.
"""

from portal.actions.checks import require_changes_allowed
from portal.actions.service_rights import record_outcome, save_outcome
from portal.actions.services import save_reading
from portal.errors import Refused
from portal.models.services import Outcome, RightsChange, ServerChange
from portal.services.facts import Permissions
from portal.services.rights import changed_services, toward
from portal.services.words import differences
from workers.remote import services
from workers.remote.errors import RemoteError
from workers.run import Run
from workers.steps.services import plan, read, site_of

UNCONFIRMED = "The write was sent, but is not confirmed yet. If its job has ended, retry or undo."


def main(run: Run) -> None:
    change = run.subject(RightsChange, "rights_change")
    rows, work = (change.to_undo(), _undo) if change.undone_at else (change.to_apply(), _apply)
    for number, row in enumerate(rows, 1):
        run.step(f"Setting the service rights of {row.server}", until=number / len(rows))
        with run.uncancellable():
            try:
                outcome, error = work(run, row), ""
            except (Refused, RemoteError) as failure:
                outcome, error = Outcome.FAILED, str(failure)
            with run.writing():
                save_outcome(row, outcome, error)
                record_outcome(run.job, row)
            run.log(f"{row.server}: {outcome}. {error}".strip())
    if failed := [row for row in rows if row.outcome == Outcome.FAILED]:
        reasons = " ".join(f"{row.server}: {row.error}" for row in failed)
        raise Refused(f"It failed on {len(failed)} of {len(rows)} server(s). {reasons}")


def _apply(run: Run, row: ServerChange) -> Outcome:
    if row.is_begun:
        _resume(run, row, *row.ends())
        return Outcome.CHANGED
    plan(run, row)
    if not changed_services(*row.ends()):
        return Outcome.UNCHANGED
    before, after = row.ends()
    _write(run, row, before, after, (before, after))
    return Outcome.CHANGED


def _undo(run: Run, row: ServerChange) -> Outcome:
    before, after = row.ends()
    _resume(run, row, after, before)
    return Outcome.UNDONE


def _resume(run: Run, row: ServerChange, start: Permissions, goal: Permissions) -> None:
    now = read(run, row.server, written=(start, goal))[0].permissions
    wanted = toward(now, start, goal)
    if wanted is None:
        raise Refused(
            f"The service rights of {row.server} have changed since, so nothing was written. "
            f"Undo the later change first, or grant or revoke anew. "
            f"{' '.join(differences(row.ends()[1], now))}".strip()
        )
    if changed_services(now, wanted):
        _write(run, row, now, wanted, (start, goal))


def _write(
    run: Run,
    row: ServerChange,
    now: Permissions,
    wanted: Permissions,
    step: tuple[Permissions, Permissions],
) -> None:
    """`step` is the whole of what this write is a part of."""
    with run.writing():
        run.farm.refresh_from_db()
        require_changes_allowed(run.farm)
        row.is_begun = True
        save_outcome(row, Outcome.FAILED, UNCONFIRMED)
    facts = services.write(run.connect(row.server), site_of(row.server), now, wanted)
    with run.writing():
        save_reading(row.server, facts, step)
    found = facts.permissions
    if changed_services(wanted, found) or found.exemptions != wanted.exemptions:
        raise Refused(
            f"{row.server} took the write, but reads back differently. Look for a Group Policy or "
            f"a program that sets these rights. {' '.join(differences(wanted, found))}".strip()
        )
