"""Reading a server's services, and planning its part of a change."""

from portal.actions.services import note_failure, save_reading
from portal.errors import Refused
from portal.models import Server
from portal.models.services import ServerChange
from portal.models.text import storable
from portal.services import rights, words
from portal.services.facts import Account, Facts, Permissions
from workers.remote import services
from workers.remote.errors import RemoteError
from workers.run import Run


def site_of(server: Server) -> list[str]:
    return [it.name for it in server.farm.servers.filter(site=server.site)]


def read(
    run: Run,
    server: Server,
    account: str = "",
    written: tuple[Permissions, Permissions] | None = None,
) -> tuple[Facts, Account | None]:
    try:
        facts, found = services.read(run.connect(server), site_of(server), account)
    except RemoteError as error:
        with run.writing():
            note_failure(server, str(error))
        raise
    with run.writing():
        save_reading(server, facts, written)
    return facts, found


def try_reading(run: Run, server: Server) -> Facts | None:
    try:
        return read(run, server)[0]
    except RemoteError as error:
        run.log(f"{server} could not be read. {error}")
        return None


def plan(run: Run, row: ServerChange) -> None:
    """Fill in the row from what the server has now. If it was previewed, the end must be the same.

    Each server looks the account up for itself, as a local group has another SID on each.
    """
    change = row.change
    facts, account = read(run, row.server, change.account)
    if not account:
        raise Refused(
            f"{row.server} knows no account or group {change.account}. "
            "Check the spelling, and give it as DOMAIN\\name."
        )
    before, wish = facts.permissions, change.wish(account)
    try:
        after = rights.plan(before, wish, facts.is_guarded)
    except rights.Unsafe as unsafe:
        raise Refused(str(unsafe)) from None
    if row.after and not all(after.agrees_with(row.ends()[1], it) for it in change.services):
        raise Refused(
            f"The service rights of {row.server} have changed since the preview. Preview again."
        )
    row.before, row.after = storable(before.model_dump()), storable(after.model_dump())
    row.notes = storable(words.side_effects(before, after, wish))
