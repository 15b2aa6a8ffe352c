"""Check every server of a farm. Only those chosen to capture are asked to mount."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

from portal.actions.onboarding import save_preflight
from portal.errors import Problem, Refused
from portal.models import Server, Version
from portal.queries.onboarding import trial_candidates
from workers.remote import preflight
from workers.remote.errors import RemoteError, SignInRefused
from workers.remote.preflight import Check
from workers.run import Run
from workers.steps.farm import ref, refresh, self_test
from workers.steps.recovery import undo
from workers.steps.transfer import mounted

MOUNT, SELF_TEST = "Read-only mount", "Self-test"


def main(run: Run) -> None:
    with suppress(Problem, RemoteError):  # the checks below say why
        refresh(run, None)
    servers = list(run.farm.servers.order_by("name")) if run.farm.first_server else []
    report: dict[str, list[Check]] = {}
    for done, server in enumerate(servers or [None], 1):
        name = server.name if server else run.farm.address
        run.step(f"Checking {name}", until=done / (len(servers) or 1))
        checks = report[name] = []
        try:
            checks.extend(_checks(run, server))
        except RemoteError as error:
            checks[:] = [it for it in checks if it.name != "WinRM"]
            checks.insert(0, Check("WinRM", "failed", str(error)))
            # More tries would lock the account. What is still mounted must be cleaned up first.
            if isinstance(error, SignInRefused) or run.job.intent:
                break
    save_preflight(
        run.farm,
        [{"name": name, "checks": list(map(asdict, checks))} for name, checks in report.items()],
    )
    failed = [f"{it.name} on {at}" for at in report for it in report[at] if it.state == "failed"]
    if failed:
        raise Refused(f"These checks failed: {', '.join(failed)}. The farm's page has remedies.")


def _checks(run: Run, server: Server | None) -> Iterator[Check]:
    if server:
        run.move_to(server)
    yield from preflight.check_windows(run.server)
    yield from (of_pvs := preflight.check_pvs(run.server))
    if server is None or of_pvs[-1].state == "failed":
        return
    samples: dict[str, Version] = {}
    for version in trial_candidates(run.farm).select_related("vdisk__store"):
        if version.replicas.get(server.name) == "current":
            samples.setdefault(str(version.vdisk.store), version)
    within_reach = []
    for store, version in samples.items():
        yield (check := preflight.check_store(run.server, store, ref(version)))
        within_reach += [version] * (check.state == "passed")
    if not server.captures:
        for name in (MOUNT, SELF_TEST):
            yield Check(name, "skipped", "This server is not chosen to capture.")
        return
    yield _mount(run, server, within_reach[0] if within_reach else None)
    yield _self_test(run)


def _mount(run: Run, server: Server, version: Version | None) -> Check:
    if version is None:
        return Check(MOUNT, "skipped", "No version in production is within this server's reach.")
    run.need(version.vdisk.lock)
    run.farm.server = server  # whose mount lock is taken
    before = preflight.look_at_file(run.server, ref(version))
    try:
        with mounted(run, version) as (_, survey):
            hives = len(survey.hives)
    except (Problem, RemoteError) as error:
        _clean_up(run)
        return Check(MOUNT, "failed", f"{version} could not be read.", str(error))
    if preflight.look_at_file(run.server, ref(version)) != before:
        remedy = "Choose no server to capture, compare the file with another copy, and report this."
        return Check(MOUNT, "failed", f"{before['path']} changed while it was mounted.", remedy)
    return Check(MOUNT, "passed", f"{version} showed {hives} hives, and its file is unchanged.")


def _self_test(run: Run) -> Check:
    try:
        trials = self_test(run).self_test
    except RemoteError as error:
        _clean_up(run)
        return Check(SELF_TEST, "failed", "It could not run.", str(error))
    if failures := [f"{it['name']}: {it['detail']}" for it in trials if not it["passed"]]:
        remedy = "The portal will not write through this server. Report this, with this report."
        return Check(SELF_TEST, "failed", " ".join(failures), remedy)
    return Check(SELF_TEST, "passed", f"{len(trials)} trials on a scratch hive passed.")


def _clean_up(run: Run) -> None:
    undo(run, run.job)
    run.intend(token=None, server=None)
