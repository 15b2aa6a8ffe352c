"""The private PostgreSQL and Redis: on loopback, behind passwords."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from typing import Any

import psycopg
import redis

from portal.launcher.data import DataFolder
from portal.launcher.errors import CannotStart
from portal.launcher.processes import Child, Supervisor, free_port
from portal.launcher.tools import tools_bin

# PostgreSQL refuses root and runs as nobody, who may be unable to pass the data folder's
# parents. This path leads straight to the folder that it was started in.
OWN_FOLDER = "/proc/self/cwd"


def start_postgres(supervisor: Supervisor, data: DataFolder, password: str) -> str:
    folder, port = data.path / "postgres", free_port()
    if not folder.exists():
        _create_cluster(data, password)
    settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "jit=off"]
    command = [str(tools_bin() / "postgres"), "-D", OWN_FOLDER, "-p", str(port)]
    child = Child(
        "PostgreSQL",
        [*command, *(f"--{setting}" for setting in [*settings, "log_checkpoints=off"])],
        data.logs / "postgres.log",
        stop_signal=signal.SIGINT,  # waits for no client
        options={"cwd": folder, **_unprivileged()},
    )
    supervisor.start(child)
    url = f"postgresql://portal:{password}@127.0.0.1:{port}/postgres"
    child.wait_until(lambda: not postgres_trouble(url))
    return url


def start_redis(supervisor: Supervisor, data: DataFolder, password: str) -> str:
    port, configuration = free_port(), data.path / "redis.conf"
    configuration.touch(mode=0o600)
    configuration.write_text(
        f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n'
        "maxmemory-policy noeviction\n"
    )
    child = Child("Redis", [tools_bin() / "redis-server", configuration], data.logs / "redis.log")
    supervisor.start(child)
    url = f"redis://:{password}@127.0.0.1:{port}"
    child.wait_until(lambda: not redis_trouble(url))
    return url


def postgres_trouble(url: str) -> str:
    if not url.startswith(("postgres://", "postgresql://")):
        return "it must start with postgresql://, as the portal runs on nothing else"
    try:
        with psycopg.connect(url, connect_timeout=10) as connection:
            return "" if connection.info.server_version >= 150000 else "it must be 15 or later"
    except psycopg.ProgrammingError:  # its message quotes the URL, password and all
        return "it is not a valid URL"
    except psycopg.Error as error:
        return str(error).splitlines()[0]


def redis_trouble(url: str) -> str:
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=10) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error)
    return ""


def _create_cluster(data: DataFolder, password: str) -> None:
    draft, account = data.path / "postgres.draft", _unprivileged()
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    options = ["--auth=scram-sha-256", "--encoding=UTF8", "--locale-provider=builtin"]
    options += ["--locale=C", "--builtin-locale=C.UTF-8"]
    with tempfile.TemporaryFile(buffering=0, dir=data.path) as secret:
        if account:
            os.chown(draft, account["user"], account["group"])
            os.chown(secret.fileno(), account["user"], account["group"])
        secret.write(password.encode())
        options.append(f"--pwfile=/proc/self/fd/{secret.fileno()}")
        done = subprocess.run(
            [tools_bin() / "initdb", "-D", OWN_FOLDER, "-U", "portal", *options],
            cwd=draft,
            pass_fds=[secret.fileno()],
            capture_output=True,
            text=True,
            **account,
        )
    if done.returncode:
        raise CannotStart(f"Could not create the database in {data.path}:\n{done.stderr}")
    draft.rename(data.path / "postgres")


def _unprivileged() -> dict[str, Any]:
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
