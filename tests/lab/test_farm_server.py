import base64
import os
import stat
import subprocess
import sys
from dataclasses import asdict

import pytest
from winrm.exceptions import InvalidCredentialsError, WSManFaultError
from winrm.protocol import Protocol

from lab.calls import handler
from lab.farm import Lab
from lab.server import serving
from tests.remote.conftest import SmallFarm
from workers.remote import pvs
from workers.remote.errors import ConnectionLost, SignInRefused
from workers.remote.transport import Connection, Endpoint


def plain_pywinrm(small_farm, **options):
    endpoint = small_farm.lab.endpoint(small_farm.server)
    credentials = endpoint.username, endpoint.password
    trust = str(small_farm.lab.ca_file)
    protocol = Protocol(
        endpoint.url, "ntlm", *credentials, ca_trust_path=trust, proxy=None, **options
    )
    protocol.transport.build_session().trust_env = False
    return protocol


def command_line(text):
    return "powershell -EncodedCommand " + base64.b64encode(text.encode("utf-16-le")).decode()


def test_plain_pywinrm_gets_output_within_the_envelope_limit(small_farm):
    protocol = plain_pywinrm(small_farm)
    shell = protocol.open_shell()
    text = "[Console]::Out.Write($env:COMPUTERNAME + 'x' * 500000); [Environment]::Exit(7)"
    command = protocol.run_command(shell, command_line(text))
    sizes = []
    protocol.transport.session.hooks["response"].append(lambda r, **_: sizes.append(len(r.content)))

    output = protocol.get_command_output(shell, command)

    assert output == (small_farm.server.encode() + b"x" * 500_000, b"", 7)
    assert max(sizes) <= 153_600
    protocol.cleanup_command(shell, command)
    protocol.close_shell(shell)
    with pytest.raises(WSManFaultError, match="shell was not found"):
        protocol.run_command(shell, command_line(""))


def test_the_limits_of_winrm_hold(small_farm):
    protocol = plain_pywinrm(small_farm)
    shells = [protocol.open_shell() for _ in range(30)]
    with pytest.raises(WSManFaultError, match="30 shells"):
        protocol.open_shell()
    with pytest.raises(WSManFaultError, match="command line is too long"):
        protocol.run_command(shells[0], command_line("#" * 3100))
    with pytest.raises(WSManFaultError, match="MaxEnvelopeSizekb"):
        protocol.send_command_input(shells[0], "any", b"x" * 120_000)


def test_a_sign_in_needs_channel_binding_and_this_farms_password(small_farm):
    with pytest.raises(InvalidCredentialsError):
        plain_pywinrm(small_farm, send_cbt=False).open_shell()
    theirs = asdict(SmallFarm(small_farm.lab).endpoint()) | {"url": small_farm.endpoint().url}
    with pytest.raises(SignInRefused):
        pvs.read_farm(Connection(Endpoint(**theirs)))


def test_a_handler_remembers_its_caller_until_the_process_ends(small_farm, run_text):
    ended = []

    @handler("count")
    def count(caller, arguments):
        if not caller.memory:
            caller.on_exit.callback(ended.append, caller.server)
        caller.memory["sum"] = caller.memory.get("sum", 0) + arguments["add"]
        return caller.memory["sum"]

    script = "Invoke-Lab count @{ add = 1 }; Write-Result @{ sum = Invoke-Lab count @{ add = 2 } }"
    assert [run_text(script), run_text(script)] == [{"sum": 3}] * 2
    assert ended == [small_farm.server] * 2

    small_farm.lab.fault("count", code=5)
    script = """try { Invoke-Lab count }
        catch { Write-Result @{ code = $_.Exception.NativeErrorCode } }"""
    assert run_text(script) == {"code": 5}


def test_a_connection_dropped_before_a_cmdlet_leaves_it_undone(small_farm):
    small_farm.lab.fault("New-PvsDiskMaintenanceVersion", "drop")
    with pytest.raises(ConnectionLost):
        pvs.new_version(small_farm.connect(), small_farm.vdisk_id, "")
    assert small_farm.accesses() == {0: "production"}


def test_serve_keeps_its_address_and_takes_its_processes_along(tmp_path, pwsh):
    folder = tmp_path / ("long-name-" * 12)
    command = [sys.executable, "-m", "lab", "serve", "--data", folder, "--pwsh", pwsh]
    with subprocess.Popen(command) as server:
        try:
            small_farm = SmallFarm(Lab(folder))
            first = small_farm.endpoint()
            protocol = plain_pywinrm(small_farm)
            shell = protocol.open_shell()
            sleeper = protocol.run_command(shell, command_line("$PID; Start-Sleep 100"))
            pid = int(protocol.get_command_output_raw(shell, sleeper)[0])
        finally:
            server.terminate()
    assert server.returncode == 0
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)

    with serving(folder, pwsh) as lab:
        assert small_farm.endpoint() == first
        assert pvs.read_farm(small_farm.connect()).name == small_farm.name
    for secret in (lab.private / "server.pem", lab.server_folder(small_farm.server) / "accounts"):
        assert stat.S_IMODE(secret.stat().st_mode) == 0o600


def test_serve_names_a_missing_powershell(tmp_path):
    command = [sys.executable, "-m", "lab", "serve", "--data", tmp_path, "--pwsh", "absent"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("The lab cannot start")
