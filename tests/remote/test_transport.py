import base64
import hashlib
import json
import random
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lab.farm import Lab
from lab.server.certificates import Identity
from workers.remote import pvs
from workers.remote.errors import (
    CertificateRejected,
    ConnectionLost,
    DeadlinePassed,
    ScriptFailed,
    SignInRefused,
    Unreachable,
)
from workers.remote.transport import COMMAND_LINE, RUNNER_LINE, Connection

DONE = "Write-Result @{ done = $true }"
MARK = 'Set-Content "$env:TEMP/ran" yes; ' + DONE


class Cancelled(Exception):
    pass


def cancel(_):
    raise Cancelled


def has_run(farm):
    return (farm.lab.server_folder(farm.server) / "Temp" / "ran").exists()


def open_shells(farm):
    return sum(1 if event.name == "opened" else -1 for event in farm.events("shell"))


def read_farm_with(farm, **changes):
    return pvs.read_farm(Connection(replace(farm.endpoint(), **changes)))


def test_values_travel_as_data_in_both_directions(run_text, small_farm):
    values = {
        "text": "'\"; $(throw 'ran') `0 \0 \r\n é 😀 \x7f %PATH% <&>",
        "date": "2024-01-02T03:04:05",
        "one": [1],
        "none": [],
        "big": "x" * 1_000_000,
    }
    assert run_text("Write-Result @{ echo = $Parameters }", values) == {"echo": values}
    assert open_shells(small_farm) == 0


def test_a_lone_surrogate_from_windows_survives(run_text):
    assert run_text("Write-Result @{ name = 'a' + [char]0xD800 }") == {"name": "a\ud800"}


def test_logs_progress_and_records_arrive_in_order(run_text):
    heard = []
    script = f"""Write-Log 'one'; Write-Fraction 0.5; Write-Record @{{ n = 1 }}; 'ignored'
        Write-Line '{{"n":2}}'; Write-Host 'plain'; {DONE}"""
    run_text(script, on_log=heard.append, on_progress=heard.append, on_record=heard.append)
    # Progress is repeated whenever a busy machine makes the script slow.
    assert [item for item in heard if not isinstance(item, float)] == [
        "one",
        {"n": 1},
        {"n": 2},
        "plain",
    ]
    assert 0.5 in heard


def test_a_script_that_echoes_a_large_payload_is_fed_as_it_reads(run_text):
    blocks = [random.Random(n).randbytes(size) for n, size in enumerate([1, 0] + [500_000] * 24)]
    taken, ahead, echoed = [], [], hashlib.sha256()

    def payload():
        for block in blocks:
            taken.append(block)
            yield block

    def on_record(record):
        echoed.update(base64.b64decode(record["data"]))
        ahead.append(len(taken) - len(ahead))

    script = """while ($null -ne ($block = Read-Payload)) {
            Write-Line ('{"data":"' + [Convert]::ToBase64String($block) + '"}')
        }
        Write-Result @{ after_the_end = Read-Payload }"""
    assert run_text(script, payload=payload(), on_record=on_record) == {"after_the_end": None}
    assert echoed.digest() == hashlib.sha256(b"".join(blocks)).digest()
    assert max(ahead) <= 10


def test_the_command_line_also_works_in_a_powershell_that_the_lab_has_not_prepared(pwsh):
    request = {"script": "Write-Result @{ size = (Read-Payload).Length }", "parameters": {}}
    stdin = RUNNER_LINE + json.dumps(request).encode() + b"\nYWJj\n.\n"
    command = [pwsh, *COMMAND_LINE.split()[1:]]
    output = subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
    assert json.loads(output.splitlines()[-1]) == {"result": {"size": 3}}

    cut_short = subprocess.run(command, input=stdin[:-2], capture_output=True, check=True).stdout
    assert "cut short" in json.loads(cut_short.splitlines()[-1])["error"]["message"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("throw 'Shut it down first.'", r"^Shut it down first\.$"),
        ("\n[int]'many'", r"^'probe' failed on 127.0.0.1:\d+ \(line 2\): .*many"),
        ("'no result'", "ended without a result"),
        (f"try {{ {DONE} }} finally {{ throw 'Still mounted.' }}", "Still mounted"),
        ("[Console]::Error.Write('no memory'); [Environment]::Exit(3)", "code 3: no memory"),
        (f"[Console]::Out.WriteLine('{{broken'); {DONE}", "arrived damaged"),
    ],
)
def test_a_script_that_fails_says_why(run_text, small_farm, script, message):
    with pytest.raises(ScriptFailed, match=message):
        run_text(script)
    assert open_shells(small_farm) == 0


@pytest.mark.parametrize(
    ("callback", "first"),
    [("on_log", "Write-Log 'a'"), ("on_record", "Write-Record @{}"), ("on_progress", "")],
)
def test_a_callback_that_raises_ends_the_script(run_text, small_farm, callback, first):
    with pytest.raises(Cancelled):
        run_text(f"{first}; Start-Sleep 100; {MARK}", **{callback: cancel})
    assert open_shells(small_farm) == 0
    assert not has_run(small_farm)


def test_an_error_of_the_payload_is_not_taken_for_one_of_the_connection(run_text):
    def payload():
        yield b"first"
        raise OSError("the chunk store failed")

    with pytest.raises(OSError, match="the chunk store failed"):
        run_text(f"Read-Payload; {DONE}", payload=payload())


@pytest.mark.parametrize("at", ["probe", "Receive"])
def test_a_hung_script_or_server_meets_the_deadline(run_text, small_farm, at):
    small_farm.lab.fault(at, "hang")
    with pytest.raises(DeadlinePassed, match="did not finish 'probe' within 1 seconds"):
        run_text("Start-Sleep 100", deadline=1)
    assert open_shells(small_farm) == 0


@pytest.mark.parametrize(("when", "ran"), [("before", False), ("after", True)])
def test_a_dropped_connection_leaves_the_outcome_unknown(run_text, small_farm, when, ran):
    small_farm.lab.fault("probe", "drop", when=when)
    with pytest.raises(ConnectionLost, match="outcome is unknown"):
        run_text(MARK)
    assert has_run(small_farm) == ran
    assert len(small_farm.events("command")) == 1
    assert open_shells(small_farm) == 0


def test_input_that_timed_out_is_not_sent_twice(run_text, small_farm):
    small_farm.lab.fault("Send", when="after", code=2150858793, times=2)
    script = "Write-Result @{ blocks = @((Read-Payload).Length, (Read-Payload)) }"
    assert run_text(script, payload=[b"abc"]) == {"blocks": [3, None]}


def test_input_that_a_busy_server_refused_is_sent_again(run_text, small_farm):
    small_farm.lab.fault("Send", code=170)
    assert run_text(DONE) == {"done": True}


def test_a_shell_that_cannot_be_deleted_does_not_spoil_the_result(run_text, small_farm):
    small_farm.lab.fault("Delete", "drop", when="after")
    assert run_text(DONE) == {"done": True}


def test_threads_can_share_a_connection(small_farm):
    connection = small_farm.connect()
    with ThreadPoolExecutor(3) as pool:
        states = list(pool.map(pvs.read_farm, [connection] * 3))
    assert [state.name for state in states] == [small_farm.name] * 3


def test_a_wrong_password_is_named_but_not_shown(small_farm):
    with pytest.raises(SignInRefused, match="Check the user name and password") as caught:
        read_farm_with(small_farm, password="not-the-password")
    assert "not-the-password" not in str(caught.value)
    assert small_farm.endpoint().password not in repr(small_farm.endpoint())


def test_an_account_that_may_not_open_a_shell_is_named(small_farm):
    small_farm.lab.fault("Create", code=5)
    with pytest.raises(SignInRefused, match="local administrator"):
        read_farm_with(small_farm)


def test_a_certificate_must_come_from_the_given_ca_and_list_the_host(small_farm, tmp_path):
    stranger = Lab(tmp_path)
    Identity(stranger)
    by_name = small_farm.endpoint().url.replace("127.0.0.1", "localhost")
    for change, message in [
        ({"ca_certificate": stranger.ca_file.read_text()}, "certificate of the CA that issued"),
        ({"ca_certificate": ""}, "certificate of the CA that issued"),
        ({"ca_certificate": "not PEM, é"}, "cannot be read"),
        ({"url": by_name}, "Hostname mismatch"),
    ]:
        with pytest.raises(CertificateRejected, match=message):
            read_farm_with(small_farm, **change)
    assert small_farm.events("shell") == []


@contextmanager
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_proxy_in_the_environment_is_not_used(small_farm, monkeypatch):
    with closed_port() as port:
        for name in ("https_proxy", "HTTPS_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert read_farm_with(small_farm).name == small_farm.name


def test_an_unreachable_server_is_named(small_farm):
    with closed_port() as port, pytest.raises(Unreachable, match=r"Connection refused.*firewall"):
        read_farm_with(small_farm, url=f"https://127.0.0.1:{port}/wsman")
    small_farm.lab.set_up(small_farm.server, False)
    with pytest.raises(Unreachable, match="cannot be reached"):
        read_farm_with(small_farm)


@pytest.mark.parametrize("url", ["http://127.0.0.1:1/wsman", "pvs01", "https://127.0.0.1:port"])
def test_an_address_must_be_an_https_url(small_farm, url):
    with pytest.raises(Unreachable, match="not a plain HTTPS URL"):
        read_farm_with(small_farm, url=url)


@pytest.mark.parametrize(
    ("uses_tls", "status", "page"),
    [(False, 200, b""), (True, 200, b"<html/>"), (True, 200, b"{}"), (True, 404, b"")],
)
def test_something_that_is_not_winrm_is_named(small_farm, uses_tls, status, page):
    class Website(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(page)

        def handle(self):
            if uses_tls:
                return super().handle()
            self.request.recv(65536)
            return self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with HTTPServer(("127.0.0.1", 0), Website) as website:
        if uses_tls:
            tls = Identity(small_farm.lab).tls
            website.socket = tls.wrap_socket(website.socket, server_side=True)
        threading.Thread(target=website.handle_request, daemon=True).start()
        with pytest.raises(Unreachable, match="not as WinRM over HTTPS does"):
            read_farm_with(small_farm, url=f"https://127.0.0.1:{website.server_port}/wsman")
