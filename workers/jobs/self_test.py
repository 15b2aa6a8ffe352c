from portal.errors import Refused
from workers.run import Run
from workers.steps.farm import refresh, self_test


def main(run: Run) -> None:
    refresh(run, None)
    server = self_test(run)
    if not server.passed_self_test:
        failures = [f"{it['name']}: {it['detail']}" for it in server.self_test if not it["passed"]]
        raise Refused(f"{server} may not write to images. Report this. {' '.join(failures)}")
