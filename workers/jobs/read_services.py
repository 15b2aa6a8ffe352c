from workers.run import Run
from workers.steps.services import try_reading


def main(run: Run) -> None:
    servers = list(run.farm.servers.order_by("name"))
    for number, server in enumerate(servers, 1):
        run.step(f"Reading the services of {server}", until=number / len(servers))
        try_reading(run, server)
