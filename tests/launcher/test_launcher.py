import json
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from portal.launcher.processes import free_port
from tests.support.portal import ROOT, Portal, command, descendants, eventually

LOOPBACK = "0100007F"


def listening_addresses(pids):
    sockets = {fd.readlink().name for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir()}
    tables = [Path("/proc/net", name).read_text().splitlines()[1:] for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables for line in table]
    return [
        row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def refusal(*words, **environment):
    done = subprocess.run(**command(*words, **environment), capture_output=True, timeout=120)
    assert done.returncode
    assert "Traceback" not in done.stderr
    return done.stderr


def test_serve_keeps_to_loopback_and_its_own_secrets_and_stops_all_it_started(tmp_path):
    data = tmp_path / "private" / "data"
    data.parent.mkdir(mode=0o700)
    with Portal("serve", data) as portal:
        password = portal.password
        assert portal.client("admin").get("/me")["role"] == "admin"
        children = descendants(portal.process.pid)
        addresses = listening_addresses(filter(is_running, children))
        assert (set(addresses), len(addresses)) == ({LOOPBACK}, 3)
        for name in ("secrets.json", "environment.json", "redis.conf"):
            assert stat.S_IMODE((data / name).stat().st_mode) == 0o600
        secrets = json.loads((data / "secrets.json").read_text()).values()
        assert not [line for line in children.values() if any(it in line for it in secrets)]
        assert "already running" in refusal("serve", "--data", data, "--port", 0)

        portal.process.send_signal(signal.SIGINT)
        assert portal.process.wait(60) == 0
        assert not any(map(is_running, children))

    with Portal("serve", data) as portal:
        assert portal.password is None
        assert "Sign out" in portal.visitor("admin", password).get("/").text
        password = portal.manage("reset_password", "Admin").stdout.strip()
        assert "Sign out" in portal.visitor("admin", password).get("/").text
        children = descendants(portal.process.pid)
        portal.process.kill()
        eventually(lambda: not any(map(is_running, children)), patience=60)


def test_serve_uses_the_database_and_redis_that_it_is_given(site, tmp_path):
    given = site.portal.environment
    redis_url = f"{given['REDIS_URL']}/5"
    urls = {"DATABASE_URL": given["DATABASE_URL"], "REDIS_URL": redis_url}
    assert "data key" in refusal("serve", "--data", tmp_path, "--port", 0, **urls)

    for name, cause in (("DATA_KEYS", "64 hex digits"), ("SYNC_SECONDS", "cannot be read")):
        wrong = {f"PVS_PORTAL_{name}": "5 minutes"}
        assert cause in refusal("serve", "--data", tmp_path, "--port", 0, **urls, **wrong)

    database = given["DATABASE_URL"].removesuffix("postgres") + "another"
    site.portal.sql("CREATE DATABASE another")
    with Portal("serve", tmp_path, DATABASE_URL=database, REDIS_URL=redis_url) as portal:
        admin = portal.client("admin")
        admin.do("/farms", **site.new_farm())
        assert len(admin.all("/farms")) == 1
    assert not (tmp_path / "postgres").exists()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("sqlite:///portal.db", "postgresql://"),
        (f"postgresql://portal:hunter2@127.0.0.1:{free_port()}/portal", "refused"),
    ],
    ids=["sqlite", "unreachable"],
)
def test_a_database_that_cannot_be_used_is_named_without_its_password(tmp_path, url, cause):
    message = refusal("serve", "--data", tmp_path, "--port", 0, DATABASE_URL=url)
    assert ("DATABASE_URL" in message, cause in message, "hunter2" in message) == (
        True,
        True,
        False,
    )


def test_bad_arguments_name_the_cause_and_the_next_step(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in refusal(
            "serve", "--data", tmp_path, "--port", taken.getsockname()[1]
        )
    assert "SYSTEM_WIN10" in refusal("demo", "--data", tmp_path, "--hives", tmp_path)
    assert "another --data" in refusal("serve", "--data", ROOT / "README.md")
    assert "No portal is running" in refusal("manage", "--data", tmp_path, "verify_audit")


def test_run_hands_over_from_any_folder_and_keeps_stdout_for_results(tmp_path):
    (tmp_path / "notes.txt").write_text("not a hive")
    words = [sys.executable, ROOT / "run", "scan-hive", "notes.txt"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "notes.txt" in done.stderr
    assert "Traceback" not in done.stderr
