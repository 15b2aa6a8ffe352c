from portal.actions.service_rights import save_outcome
from portal.errors import Refused
from portal.models.services import Outcome, RightsChange
from workers.remote.errors import RemoteError
from workers.run import Run
from workers.steps.services import plan


def main(run: Run) -> None:
    rows = run.subject(RightsChange, "rights_change").rows
    for number, row in enumerate(rows, 1):
        run.step(f"Previewing on {row.server}", until=number / len(rows))
        outcome, error = Outcome.PLANNED, ""
        try:
            plan(run, row)
        except (Refused, RemoteError) as failure:
            outcome, error = Outcome.FAILED, str(failure)
        with run.writing():
            save_outcome(row, outcome, error)
        run.log(error or " ".join(row.differences) or "Nothing to change")
    if rows and all(row.error for row in rows):
        raise Refused(f"The preview succeeded on no server. {rows[0].server}: {rows[0].error}")
