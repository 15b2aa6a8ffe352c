"""serve and demo: bring everything up, say where it is, and take it all down again."""

import json
import os
import signal
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import django
from django.core.management import execute_from_command_line

from portal.launcher import services
from portal.launcher.data import DataFolder, write_private
from portal.launcher.errors import CannotStart
from portal.launcher.processes import Child, Supervisor, listen
from portal.launcher.tools import tools_bin
lazy from portal.launcher.accounts import demo_accounts, first_admin, prepare_database

PYTHON = (sys.executable, "-m")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(folder: Path, port: int, address: str) -> int:
    data = DataFolder(folder)
    with _supervised(data) as supervisor, listen(address, port) as listener:
        _start_storage(supervisor, data, given=os.environ)
        if password := first_admin():
            print(f"Sign in as admin with the password {password} (shown this once).", flush=True)
        url = _start_portal(supervisor, data, listener)
        print(f"pvs-portal is at {url}\nCtrl-C stops it. Its data is in {data.path}", flush=True)
        supervisor.watch()
    return 0


def demo(folder: Path, port: int, hives: Path | None, lineages: int) -> int:
    if hives and not (hives / "real" / "SYSTEM_WIN10.xz").is_file():
        raise CannotStart(f"{hives} lacks real/SYSTEM_WIN10.xz. Name the folder above 'real'.")
    data = DataFolder(folder)
    with _supervised(data) as supervisor, listen("127.0.0.1", port) as listener:
        (data.path / "demo.json").unlink(missing_ok=True)  # the seed writes it when all is ready
        lab = [*PYTHON, "lab", "serve", f"--data={data.path}", f"--pwsh={tools_bin() / 'pwsh'}"]
        supervisor.start(Child("The lab", lab, data.logs / "lab.log"))
        _start_storage(supervisor, data, given={})  # never into a real site's database
        accounts = data.remembered("accounts.json", demo_accounts)
        url = _start_portal(supervisor, data, listener)
        seed = [*PYTHON, "lab", "seed", "--data", str(data.path), "--lineages", str(lineages)]
        seed += ["--hives", str(hives.absolute())] if hives else []
        portal = {"PVS_PORTAL_DEMO": json.dumps({"url": url, "tokens": accounts["tokens"]})}
        log = data.logs / "seed.log"
        supervisor.start(Child("Seeding", seed, log, {**os.environ, **portal}, runs_once=True))
        print(
            f"The pvs-portal demo is at {url}\n"
            f"Sign in as viewer, operator, approver or admin, with the password "
            f"{accounts['password']}\n"
            f"API tokens appear in {data.path / 'demo.json'}. Ctrl-C stops it.",
            flush=True,
        )
        supervisor.watch()
    return 0


def manage(folder: Path, words: Sequence[str]) -> int:
    file = DataFolder(folder).environment_file
    if not file.exists():
        raise CannotStart(f"No portal is running on {folder}. Start it, or give its --data.")
    os.environ.update(json.loads(file.read_text()))
    execute_from_command_line(["pvs-portal manage", *words])
    return 0


@contextmanager
def _supervised(data: DataFolder) -> Iterator[Supervisor]:
    data.claim()
    supervisor = Supervisor()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield supervisor
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        supervisor.stop()
        data.environment_file.unlink(missing_ok=True)


def _start_storage(supervisor: Supervisor, data: DataFolder, given: Mapping[str, str]) -> None:
    """Also sets Django up in this process, and leaves its settings in the environment."""
    # The hive scanner compiles while the database starts.
    warm_up = [sys.executable, "-c", "import portal.hives; portal.hives.warm_up()"]
    supervisor.start(Child("Compiling", warm_up, data.logs / "workers.log", runs_once=True))
    secrets = data.secrets()
    environment = {
        "DJANGO_SETTINGS_MODULE": "portal.settings",
        "PVS_PORTAL_SECRET_KEY": given.get("PVS_PORTAL_SECRET_KEY") or secrets["secret_key"],
        "PVS_PORTAL_DATA_KEYS": given.get("PVS_PORTAL_DATA_KEYS") or secrets["data_key"],
    }
    for name, trouble, start, password in (
        ("DATABASE_URL", services.postgres_trouble, services.start_postgres, "postgres_password"),
        ("REDIS_URL", services.redis_trouble, services.start_redis, "redis_password"),
    ):
        if given.get(name) and (cause := trouble(given[name])):
            raise CannotStart(f"Cannot use {name}: {cause}. Correct it, or unset it.")
        environment[name] = given.get(name) or start(supervisor, data, secrets[password])
    os.environ.update(environment)
    write_private(data.environment_file, environment)
    try:
        django.setup()
    except ValueError as error:
        raise CannotStart(
            f"A PVS_PORTAL_ setting cannot be read ({error}). Correct it: see docs/operating.md."
        ) from None
    print("Preparing the database...", file=sys.stderr)
    prepare_database()


def _start_portal(supervisor: Supervisor, data: DataFolder, listener: socket.socket) -> str:
    django.db.connections.close_all()
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    host = f"[{host}]" if ":" in host else host
    hosts = ",".join(filter(None, [os.environ.get("PVS_PORTAL_HOSTS"), host]))
    gunicorn = [*PYTHON, "gunicorn", "portal.wsgi", f"--bind=fd://{listener.fileno()}", "--preload"]
    web = Child(
        "The web server",
        [*gunicorn, "--workers=2", "--threads=8", "--graceful-timeout=2", "--no-control-socket"],
        data.logs / "web.log",
        {**os.environ, "PVS_PORTAL_HOSTS": hosts},
        options={"pass_fds": [listener.fileno()]},
    )
    log = data.logs / "workers.log"
    supervisor.start(
        web,
        Child("The worker", [*PYTHON, "workers", "jobs"], log),
        Child("The urgent worker", [*PYTHON, "workers", "urgent", "--concurrency=1"], log),
        Child("The sweeper", [*PYTHON, "workers", "sweeper"], log),
    )
    url = f"http://{host}:{port}"
    web.wait_until(lambda: _answers(url))
    return url


def _answers(url: str) -> bool:
    try:
        with build_opener(ProxyHandler({})).open(f"{url}/alive", timeout=2):
            return True
    except OSError:
        return False
