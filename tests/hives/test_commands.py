import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab.regf import damage
from portal.hive_commands import diff_hives, scan_hives
from tests.hives.samples import APP, LOCKED, SZ, sample, text


@pytest.fixture
def save(tmp_path):
    def save(name, hive):
        hive.save(tmp_path / name)
        return tmp_path / name

    return save


def start_scan(path, **options):
    script = (
        "import pathlib, sys; from portal.hive_commands import scan_hives;"
        "sys.exit(scan_hives([pathlib.Path(sys.argv[1])], as_json=False))"
    )
    command = [sys.executable, "-c", script, path]
    return subprocess.run(command, cwd=Path(__file__).parents[2], check=False, **options)


def test_scan_prints_a_json_line_per_hive_and_exits_with_the_worst(save, tmp_path, capsys):
    hive = sample(services=0)
    sound = save("sound", hive)
    damage.inject(hive, "wrong_hash", APP)
    broken = save("broken", hive)
    assert scan_hives([broken, sound], as_json=True) == 1
    finding = {"kind": "wrong_hash", "severity": "error", "path": APP}
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [
        {"file": str(broken), "status": "damaged", "keys": 10, "values": 8, "findings": [finding]},
        {"file": str(sound), "status": "clean", "keys": 10, "values": 8, "findings": []},
    ]
    assert scan_hives([sound], as_json=True) == 0
    assert scan_hives([tmp_path / "absent", broken], as_json=True) == 2
    assert len(capsys.readouterr().out.splitlines()) == 2


@pytest.mark.parametrize(
    ("log_format", "log_name"),
    [("new", "ntuser.dat.LOG1"), ("new", "NTUSER.DAT.log2"), ("old", "ntuser.dat.Log")],
)
def test_logs_beside_a_hive_are_applied_in_any_letter_case(save, capsys, log_format, log_name):
    hive = sample(services=0)
    before, path = save("before", hive), save("NTUSER.DAT", hive)
    hive.create_key(r"\Logged")
    hive.save_dirty(path, log_format)
    log = path.with_name("NTUSER.DAT.LOG1").rename(path.with_name(log_name))
    files = {file: file.read_bytes() for file in path.parent.iterdir()}

    assert scan_hives([path], as_json=False) == 0
    assert capsys.readouterr().out == f"{path}: clean after applying its logs, 11 keys, 8 values\n"
    assert diff_hives(before, path, as_json=True) == 0
    added = {"kind": "key", "op": "added", "path": r"\Logged", "name": None}
    assert json.loads(capsys.readouterr().out) == {"changes": [added]}
    assert files == {file: file.read_bytes() for file in path.parent.iterdir()}

    log.unlink()
    assert scan_hives([path], as_json=True) == 0
    assert json.loads(capsys.readouterr().out)["status"] == "dirty"
    diff_hives(before, path, as_json=True)
    assert "may lack its latest changes" in capsys.readouterr().err


def test_a_plain_diff_shows_both_sides_and_masks_secrets(save, capsys):
    hive = sample(services=0)
    before = save("before", hive)
    app = hive.key(APP)
    app.set_value("Server", SZ, text("sql-prod"))
    app.set_value("Password", SZ, text("hunter2"))
    app.security = LOCKED
    damage.inject(hive, "list_pointer", APP)
    assert diff_hives(before, save("after", hive), as_json=False) == 0
    out, err = capsys.readouterr()
    assert f"changed     value       {APP} : Server\n    - sql-test" in out
    assert "    + sql-prod" in out
    assert f"changed     permission  {APP}\n" in out
    assert f"unreadable  key         {APP}\\Beta\n" in out
    assert "hunter2" not in out
    assert "is damaged" in err


def test_any_name_prints_safely(save, capsys):
    hive, name = sample(services=0), "a\0\x1b[2J\r\n\ud800\u202e"
    before = save("before", hive)
    hive.root.create_subkey(name).set_value(name, SZ, text("\x1b[2J\x9b"))
    after = save("after", hive)
    diff_hives(before, after, as_json=True)
    assert json.loads(capsys.readouterr().out)["changes"][1]["name"] == name
    diff_hives(before, after, as_json=False)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith(r"\a<U+0000><U+001B>[2J<U+000D><U+000A><U+D800><U+202E>")
    assert len(lines) == 4
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist. Check the path"),
        (Path.mkdir, "is a folder. Name a hive file"),
        (Path.touch, "it is empty. Name a hive file"),
        (lambda path: path.write_text("REGEDIT4"), 'does not begin with "regf". Name a hive file'),
        (os.mkfifo, "is not a file. Name a hive file"),
        (lambda path: path.symlink_to(path), "Check the path and its permissions"),
        (lambda path: (path.touch(), os.truncate(path, 3 * 2**30)), "larger than the 2 GiB"),
    ],
)
def test_an_unusable_file_is_refused_with_cause_and_next_step(save, tmp_path, capsys, make, cause):
    path = tmp_path / "SYSTEM"
    make(path)
    assert scan_hives([path], as_json=True) == 2
    assert diff_hives(save("sound", sample(services=0)), path, as_json=True) == 2
    out, err = capsys.readouterr()
    assert (out, err.count(cause), err.count(str(path))) == ("", 2, 2)


def test_a_closed_pipe_ends_the_command_quietly(save):
    reader, writer = os.pipe()
    os.close(reader)
    process = start_scan(save("hive", sample()), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_a_finding_prints_in_words_on_a_terminal_without_unicode(save):
    hive = sample()
    damage.inject(hive, "security_offset", r"\Vendor\Ünïcode 名前")
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    process = start_scan(save("hive", hive), capture_output=True, env=environment)
    assert process.returncode == 1
    assert b"error    bad_security  \\Vendor\\" in process.stdout
    assert b"Windows gives the key the permissions of its parent." in process.stdout
