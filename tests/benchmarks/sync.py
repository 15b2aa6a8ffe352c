"""Times a whole sync job beside the usual script: one pywinrm `run_ps` call for each vDisk."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import perf_counter

import winrm

from lab.farm.state import Version
from lab.server import serving
from portal.launcher.tools import tools_bin
from tests.support.portal import Portal
from tests.support.site import Site

VDISKS, VERSIONS, DEVICES = 160, 20, 5000
CREATED = datetime(2024, 3, 1, tzinfo=UTC)
ONE_VDISK = r"""
Import-Module "$env:ProgramFiles\Citrix\Provisioning Services Console\Citrix.PVS.SnapIn.dll"
ConvertTo-Json -Compress -Depth 3 @{
    versions = @(Get-PvsDiskVersion -DiskLocatorId $id)
    copies = @(Get-PvsDiskInventory -DiskLocatorId $id)
    devices = @(Get-PvsDeviceInfo -DiskLocatorId $id -Fields DeviceName, Active, DiskVersion)
}
"""


def fill(lab, farm):
    with lab.edit() as state:
        for number in range(VDISKS):
            lab.add_vdisk(farm, "Images", f"image{number}", CREATED)
            state.vdisks[f"image{number}"].versions += [
                Version(it, CREATED + timedelta(days=it), "Monthly patches", "production")
                for it in range(1, VERSIONS)
            ]
        for number in range(DEVICES):
            vdisk = f"image{number % VDISKS}"
            lab.add_device(farm, f"pc{number}", vdisk, "production", vdisk, VERSIONS - 1)


def call_for_each_vdisk(lab, fields):
    session = winrm.Session(
        fields["address"],
        (fields["username"], fields["password"]),
        transport="ntlm",
        ca_trust_path=str(lab.ca_file),
        proxy=None,
    )
    for vdisk in lab.read().vdisks.values():
        reply = session.run_ps(f"$id = '{vdisk.id}'{ONE_VDISK}")
        assert len(json.loads(reply.std_out)["versions"]) == VERSIONS


def run() -> None:
    def timed(title, work):
        calls, start = len(lab.events("shell")), perf_counter()
        result = work()
        seconds[title] = perf_counter() - start
        opened = sum(it.name == "opened" for it in lab.events("shell")[calls:])
        print(f"{title:<28}{opened:>12}{seconds[title]:>9.1f}")
        return result

    seconds = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder, "lab"), tools_bin() / "pwsh", reuse=False) as lab,
        Portal("serve", Path(folder, "portal"), PVS_PORTAL_SYNC_SECONDS="86400") as portal,
    ):
        site = Site(portal, lab)
        fields = site.new_farm()
        fill(lab, fields["name"])
        print(f"{VDISKS} vDisks of {VERSIONS} versions, and {DEVICES:,} devices")
        print(f"{'':<28}{'WinRM calls':>12}{'Seconds':>9}")
        farm = timed("First sync", lambda: site.admin.do("/farms", **fields))
        timed("Later sync", lambda: site.admin.do(f"/farms/{farm}/sync"))
        counts = "SELECT (SELECT count(*) FROM portal_version), count(*) FROM portal_device"
        assert portal.sql(counts) == [(VDISKS * VERSIONS, DEVICES)]
        timed("run_ps for each vDisk", lambda: call_for_each_vdisk(lab, fields))
    first, later, peer = seconds.values()
    print(
        f"A sync, saving included, takes {first / peer:.0%} of that time at first and "
        f"{later / peer:.0%} later. The goal is 50%."
    )
