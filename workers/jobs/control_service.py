from contextlib import suppress

from portal.actions.audit import record
from portal.actions.checks import require_changes_allowed
from portal.actions.services import require_stand_ins, save_reading
from portal.errors import Problem
from portal.models import Server
from portal.services.facts import STREAM
from workers.remote import services
from workers.remote.errors import RemoteError
from workers.run import Run
from workers.steps.farm import refresh
from workers.steps.services import read, site_of, try_reading


def main(run: Run) -> None:
    server, action = run.subject(Server, "server"), run.job.parameters["action"]
    run.step(f"Reading the services of {server}")
    if read(run, server)[0].services[STREAM].state != "stopped" and action != "start":
        run.step("Checking that other servers can take over")
        require_stand_ins(server, _others_streaming(run, server))
    run.step(run.job.title, until=0.9)
    run.farm.refresh_from_db()
    require_changes_allowed(run.farm)
    with run.uncancellable():
        try:
            facts = services.control(run.connect(server), site_of(server), action)
        except RemoteError:
            try_reading(run, server)  # a restart may have come half way
            raise
        summary = (
            f"The Stream Service on {server} is {facts.services[STREAM].state} after a {action}"
        )
        with run.writing():
            save_reading(server, facts)
            record(run.job.created_by, f"stream_service.{action}", summary, job=run.job.pk)
        run.log(summary)
        with suppress(Problem, RemoteError):  # the next sync will tell
            refresh(run, None)


def _others_streaming(run: Run, server: Server) -> list[str]:
    """PVS is slow to notice a stopped service, so each server is asked as well."""
    refresh(run, None)
    others = run.farm.servers.filter(site=server.site, status="up").exclude(pk=server.pk)
    return [
        other.name
        for other in others
        if (facts := try_reading(run, other)) and facts.services[STREAM].is_running
    ]
