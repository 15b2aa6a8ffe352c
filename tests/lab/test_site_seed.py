import json
import socket

import pytest

from lab.site.seed import main

TOKENS = dict.fromkeys(("viewer", "operator", "approver", "admin"), "a-secret-token")


@pytest.fixture
def dead_portal(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("PVS_PORTAL_DEMO", json.dumps({"url": url, "tokens": TOKENS}))
        yield url


@pytest.mark.parametrize("setting", ["", "{", json.dumps({"tokens": TOKENS})])
def test_the_seed_says_how_to_name_the_portal(tmp_path, monkeypatch, capsys, setting):
    monkeypatch.setenv("PVS_PORTAL_DEMO", setting)
    assert main(["--data", str(tmp_path)]) == 1
    message = capsys.readouterr().err
    assert "Set PVS_PORTAL_DEMO" in message
    assert "a-secret-token" not in message


def test_a_portal_that_is_down_is_named_and_the_demo_is_not_announced(
    tmp_path, dead_portal, capsys
):
    assert main(["--data", str(tmp_path), "--lineages", "1"]) == 1
    assert f"does not answer GET {dead_portal}" in capsys.readouterr().err
    assert not (tmp_path / "demo.json").exists()


def test_a_missing_real_hive_is_named(tmp_path, dead_portal, capsys):
    assert main(["--data", str(tmp_path), "--hives", str(tmp_path / "none")]) == 1
    assert "none/real/SYSTEM_WIN10.xz" in capsys.readouterr().err
