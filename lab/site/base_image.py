"""What the site puts into every new image, beyond a minimal Windows."""

import lzma
import re
from pathlib import Path

from lab.site.model import Environment
from lab.site.windows import Windows, formats
from lab.site.windows.editor import expandable, hive_path
from lab.site.windows.installing import (
    ON_DEMAND,
    SERVICES,
    SESSION_MANAGER,
    SHARED_PROCESS,
    SYSTEM32,
    add_binary,
)
from lab.site.windows.releases import Release

REAL_HIVES = {"SYSTEM": "real/SYSTEM_WIN10.xz", "NTUSER": "real/NTUSER_V15.xz"}

PROGRAMS = (
    "cmd conhost csrss dllhost gpupdate logonui msiexec notepad reg svchost userinit winlogon"
)
LIBRARIES = (
    "advapi32 bcrypt comctl32 comdlg32 crypt32 dnsapi gdi32 iphlpapi msi msv1_0 msvcrt msxml6 "
    "netapi32 odbc32 ole32 oleaut32 rpcrt4 schannel secur32 setupapi shell32 shlwapi urlmon "
    "user32 userenv uxtheme version winhttp wininet wintrust ws2_32 wtsapi32"
)
HOSTED_SERVICES = {
    "BITS": "qmgr",
    "CryptSvc": "cryptsvc",
    "Dhcp": "dhcpcore",
    "Dnscache": "dnsrslvr",
    "EventLog": "wevtsvc",
    "gpsvc": "gpsvc",
    "LanmanServer": "srvsvc",
    "LanmanWorkstation": "wkssvc",
    "ProfSvc": "profsvc",
    "RpcSs": "rpcss",
    "Schedule": "schedsvc",
    "TermService": "termsrv",
    "W32Time": "w32time",
    "WinRM": "WsmSvc",
    "wuauserv": "wuaueng",
}
FOLDER_VARIABLES = {
    "%systemroot%": r"\Windows",
    "%windir%": r"\Windows",
    r"\systemroot": r"\Windows",
    "%programfiles%": r"\Program Files",
    "%programdata%": r"\ProgramData",
    r"\??\c:": "",
    "c:": "",
    "system32": SYSTEM32,
}
SERVICE_BINARY = re.compile(
    rf'"?({"|".join(map(re.escape, FOLDER_VARIABLES))})(\\.*?\.(?:exe|sys|dll))\b', re.IGNORECASE
)


def lay_real_hives(windows: Windows, hives: Path, release: Release) -> None:
    """Start from hives that Windows wrote, and give each service in them its binary."""
    for name, file in REAL_HIVES.items():
        windows.write(hive_path(name), lzma.decompress((hives / file).read_bytes()))
    # The machine that SYSTEM came from was waiting for a reboot; a sealed image is not.
    windows.delete_value(SESSION_MANAGER, "PendingFileRenameOperations")
    binaries = set()
    for service in windows.set(SERVICES).subkeys():
        key = rf"{SERVICES}\{service.name}"
        for text in (
            windows.text(key, "ImagePath"),
            windows.text(key, "ServiceDll"),
            windows.text(rf"{key}\Parameters", "ServiceDll"),
        ):
            if match := SERVICE_BINARY.match(text):
                binaries.add(FOLDER_VARIABLES[match[1].lower()] + match[2])
    windows.write(rf"{SYSTEM32}\drivers\etc\hosts", "")  # settles the spelling of these folders
    for path in sorted(binaries):
        add_binary(windows, path, release.version)


def furnish(windows: Windows, release: Release) -> None:
    """Add enough of the rest of Windows for an image to be worth browsing."""
    for name in PROGRAMS.split():
        add_binary(windows, rf"{SYSTEM32}\{name}.exe", release.version)
    for name in LIBRARIES.split():
        path = rf"{SYSTEM32}\{name}.dll"
        add_binary(windows, path, release.version)
        server = rf"SOFTWARE\Classes\CLSID\{formats.guid(name)}\InprocServer32"
        windows.set(server, {"": expandable(f"C:{path}"), "ThreadingModel": "Both"})
    for name, library in HOSTED_SERVICES.items():
        key = rf"{SERVICES}\{name}"
        if not windows.get(key, "ImagePath"):
            host = expandable(r"%SystemRoot%\system32\svchost.exe -k netsvcs")
            windows.set(key, {"ImagePath": host, "Type": SHARED_PROCESS, "Start": ON_DEMAND})
            hosted = expandable(rf"%SystemRoot%\system32\{library}.dll")
            windows.set(rf"{key}\Parameters", {"ServiceDll": hosted})
            add_binary(windows, rf"{SYSTEM32}\{library}.dll", release.version)
    windows.write(
        r"\Windows\Microsoft.NET\Framework64\v4.0.30319\Config\machine.config",
        formats.app_config({f"Runtime.Switch{number}": "false" for number in range(12)}),
    )


def join_environment(windows: Windows, environment: Environment) -> None:
    """Point an image at its own controller, database and profile share."""
    values = environment.values
    windows.set(r"SOFTWARE\Citrix\VirtualDesktopAgent", {"ListOfDDCs": values["ddc"]})
    windows.set(r"SOFTWARE\FSLogix\Profiles", {"VHDLocations": [values["profile_share"]]})
    windows.set(r"SOFTWARE\ODBC\ODBC.INI\Inventory", {"Server": values["sql"], "Database": "Stock"})
    write_local_policy(windows, environment, revision=1, idle_minutes=60)


def write_local_policy(
    windows: Windows, environment: Environment, revision: int, idle_minutes: int
) -> None:
    settings = formats.policy(
        {
            r"Software\Policies\Citrix\UserProfileManager": {
                "PathToUserStore": environment.values["profile_share"] + r"\%USERNAME%"
            },
            r"Software\Policies\Microsoft\Windows NT\Terminal Services": {
                "MaxIdleTime": idle_minutes * 60_000
            },
        }
    )
    windows.write(rf"{SYSTEM32}\GroupPolicy\Machine\Registry.pol", settings)
    windows.write(rf"{SYSTEM32}\GroupPolicy\gpt.ini", f"[General]\nVersion={revision}\n")
