"""Read what a sync leaves out: each server's free space, and stale locks."""

from itertools import product

from portal.actions.stores import save_check
from workers.remote import stores
from workers.run import Run


def main(run: Run) -> None:
    run.step(f"Checking the stores of {run.farm}", until=1)
    names = [store.name for store in run.farm.stores.all()]
    places = list(product(names, [server.name for server in run.farm.servers.filter(status="up")]))
    free_mb, locks = stores.check(run.server, places)
    known = {place: mb for place, mb in zip(places, free_mb, strict=True) if mb >= 0}
    with run.writing():
        save_check(run.farm, known, locks)
