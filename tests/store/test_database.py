"""What the database holds, read without the product's code."""

import hashlib
import json
import random
import subprocess
from compression import zstd
from datetime import UTC

import psycopg
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from portal.launcher.tools import tools_bin

SECRET = "correct-horse-battery"
PAYLOAD = random.Random(1).randbytes(200_000)


def plant(windows):
    winlogon = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon"
    windows.set(winlogon, {"DefaultPassword": SECRET})
    windows.write(r"\Program Files\App\app.ini", f"password={SECRET}\n")
    windows.write(r"\Program Files\App\app.dll", PAYLOAD)


def test_values_are_stored_once_and_only_under_the_data_key(site):
    lineage, sql = site.new_lineage(), site.portal.sql
    lineage.plan(plant)
    url = site.portal.environment["DATABASE_URL"]
    dump = subprocess.run([tools_bin() / "pg_dump", url], capture_output=True, check=True).stdout
    password = f"password-of-{lineage.name}"
    for plain in (SECRET.encode(), SECRET.encode("utf-16-le"), PAYLOAD[:32], password.encode()):
        assert plain not in dump
        assert plain.hex().encode() not in dump
    assert hashlib.sha256(PAYLOAD).hexdigest().encode() not in dump

    cipher = AESGCM(bytes.fromhex(site.portal.environment["PVS_PORTAL_DATA_KEYS"]))
    chunks = sql("SELECT id, data FROM portal_chunk")
    opened = [zstd.decompress(cipher.decrypt(it[4:16], it[16:], id)) for id, it in chunks]
    assert f"password={SECRET}\r\n".encode() in opened
    assert len(set(opened)) == len(opened)

    job = site.operator.post(f"/versions/{lineage.test.versions()[1]['id']}/capture")["job"]["id"]
    assert site.operator.wait(job)["state"] == "succeeded"
    fetches = [it["text"] for it in site.viewer.all(f"/jobs/{job}/log") if "Fetching" in it["text"]]
    assert [line.split()[1] for line in fetches] == ["0"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE portal_auditevent SET actor = 'x'",
        "DELETE FROM portal_auditevent",
        "TRUNCATE portal_auditevent",
        "TRUNCATE portal_lineage CASCADE",
    ],
)
def test_the_database_refuses_to_change_the_audit_trail(site, statement):
    with pytest.raises(psycopg.errors.RaiseException):
        site.portal.sql(statement)


def test_the_audit_chain_follows_its_documented_form_and_shows_tampering(site):
    columns = "id, at, actor, action, summary, lineage_id, refs, hash"
    head = ""
    for id, at, *rest, stored in site.portal.sql(
        f"SELECT {columns} FROM portal_auditevent ORDER BY 1"
    ):
        fields = [head, id, at.astimezone(UTC).isoformat(timespec="microseconds"), *rest]
        text = json.dumps(fields, sort_keys=True, separators=(",", ":"))
        head = hashlib.sha256(text.encode()).hexdigest()
        assert head == stored
    assert head in site.portal.manage("verify_audit").stdout

    behind_the_triggers = "SET session_replication_role = replica; UPDATE portal_auditevent"
    site.portal.sql(f"{behind_the_triggers} SET actor = reverse(actor) WHERE id = 3")
    verdict = site.portal.manage("verify_audit")
    site.portal.sql(f"{behind_the_triggers} SET actor = reverse(actor) WHERE id = 3")
    assert (verdict.returncode, "Event 3 was altered" in verdict.stderr) == (1, True)


def test_the_migrations_match_the_models(site):
    assert site.portal.manage("makemigrations", "--check", "--dry-run").returncode == 0
