"""A fresh Windows: its hives, core files and services, and the Citrix agents."""

from lab.regf import Hive
from lab.security import TRUSTED_INSTALLER, descriptor
from lab.site.windows import formats
from lab.site.windows.editor import Data, Windows, expandable, hive_path
from lab.site.windows.installing import (
    CONTROL,
    CURRENT_VERSION,
    SERVICES,
    SESSION_MANAGER,
    SYSTEM32,
    WINDOWS_NT,
    add_binary,
    add_package,
    add_product,
    add_service,
)
from lab.site.windows.releases import Release

SYSTEM_ONLY = "O:BAG:SYD:P(A;CI;KA;;;SY)(A;CI;RCWD;;;BA)"
USER_ROOT = "O:BAG:SYD:P(A;OICI;KA;;;SY)(A;OICI;KA;;;BA)(A;OICI;KR;;;RC)"
SERVICING_KEY = (
    f"O:{TRUSTED_INSTALLER}G:{TRUSTED_INSTALLER}D:PAI(A;CI;KA;;;{TRUSTED_INSTALLER})"
    "(A;CI;KR;;;SY)(A;CI;KR;;;BA)(A;CI;KR;;;BU)"
)
HIVE_PERMISSIONS = {
    "SYSTEM": "",
    "SOFTWARE": "",
    "COMPONENTS": "",
    "DRIVERS": "",
    "DEFAULT": USER_ROOT,
    "NTUSER": USER_ROOT,
    "SAM": SYSTEM_ONLY,
    "SECURITY": SYSTEM_ONLY,
}
PROGRAM_FOLDER = (
    f"O:{TRUSTED_INSTALLER}G:{TRUSTED_INSTALLER}D:PAI(A;OICI;FA;;;{TRUSTED_INSTALLER})"
    "(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1200a9;;;BU)(A;OICIIO;GA;;;CO)"
)
PRIVATE_FOLDER = "O:BAG:SYD:PAI(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
FOLDER_PERMISSIONS = {
    r"\Windows": PROGRAM_FOLDER,
    r"\Program Files": PROGRAM_FOLDER,
    rf"{SYSTEM32}\config": PRIVATE_FOLDER,
}

CORE_FILES = ["ntoskrnl.exe", "ntdll.dll", "kernel32.dll", "win32k.sys"]
CORE_SERVICES = {
    "Tcpip": ("TCP/IP Protocol Driver", r"drivers\tcpip.sys"),
    "Netlogon": ("Netlogon", "lsass.exe"),
    "Spooler": ("Print Spooler", "spoolsv.exe"),
}
IE_VERSIONS = {9: "9.0.8112.16421", 10: "10.0.9200.17609", 11: "11.0.9600.19597"}


def install_windows(windows: Windows, release: Release, control_set: int = 1) -> None:
    """A hive that is already in the tree is built upon, and keeps the settings that it has."""
    is_system_new = not windows.path(hive_path("SYSTEM")).exists()
    for name, sddl in HIVE_PERMISSIONS.items():
        is_wanted = name != "DRIVERS" or release.has_drivers_hive
        if is_wanted and not windows.path(hive_path(name)).exists():
            root = descriptor(sddl) if sddl else None
            windows.add_hive(name, Hive.create(root, clock=windows.clock))
    if is_system_new:
        # Sets below the current one stay behind, as after a boot into Last Known Good.
        for number in range(1, control_set + 1):
            select = {"Current": number, "Default": number, "LastKnownGood": number}
            windows.set(r"SYSTEM\Select", {**select, "Failed": number - 1})
            _add_control_set(windows, release)
    _add_software(windows, release)
    _add_profiles(windows)
    _add_files(windows, release)
    _add_citrix(windows, release)
    install_ie(windows, release.ie)
    install_app_v(windows, release.app_v)
    for folder, sddl in FOLDER_PERMISSIONS.items():
        windows.protect(folder, sddl)


def install_ie(windows: Windows, major: int) -> None:
    version = IE_VERSIONS[major]
    # From 10 on, Version begins with 9 to keep old installers working.
    versions = {"Version": f"9.{major}.{version.split('.', 2)[2]}", "svcVersion": version}
    windows.set(
        r"SOFTWARE\Microsoft\Internet Explorer", versions if major > 9 else {"Version": version}
    )
    add_package(windows, "Microsoft-Windows-InternetExplorer-Package", version, ["mshtml.dll"])


def install_app_v(windows: Windows, version: str) -> None:
    folder = r"\Program Files\Microsoft Application Virtualization\Client"
    if version.startswith("4."):
        windows.set(r"SOFTWARE\Microsoft\SoftGrid\4.5\Client\Configuration", {"Version": version})
        add_service(windows, "sftlist", "App-V 4.6 Client", rf"{folder}\sftlist.exe", version)
        return
    if windows.key(r"SOFTWARE\Microsoft\SoftGrid"):
        windows.delete_key(r"SOFTWARE\Microsoft\SoftGrid")
        windows.delete_key(rf"{SERVICES}\sftlist")
        windows.delete(rf"{folder}\sftlist.exe")
    windows.set(r"SOFTWARE\Microsoft\AppV\Client", {"Version": version, "Enabled": 1})
    add_service(windows, "AppVClient", "App-V Client", rf"{folder}\AppVClient.exe", version)


def _add_control_set(windows: Windows, release: Release) -> None:
    windows.set(SESSION_MANAGER, {"BootExecute": ["autocheck autochk *"], "ProtectionMode": 1})
    environment: dict[str, Data] = {
        "ComSpec": expandable(r"%SystemRoot%\system32\cmd.exe"),
        "OS": "Windows_NT",
        "Path": expandable(r"%SystemRoot%\system32;%SystemRoot%;%SystemRoot%\System32\Wbem"),
        "TEMP": expandable(r"%SystemRoot%\TEMP"),
    }
    windows.set(rf"{SESSION_MANAGER}\Environment", environment)
    windows.set(rf"{SESSION_MANAGER}\Memory Management", {"PagingFiles": [r"D:\pagefile.sys"]})
    windows.set(rf"{CONTROL}\Lsa", {"Authentication Packages": ["msv1_0"], "NoLmHash": 1})
    for name in ("JD", "Skew1", "GBG", "Data"):
        part = formats.filler(name, 4).hex().encode("utf-16-le")
        windows.set(rf"{CONTROL}\Lsa").create_subkey(name, class_name=part)
    windows.set(rf"{CONTROL}\NetworkProvider\Order", {"ProviderOrder": "RDPNP,LanmanWorkstation"})
    windows.set(rf"{CONTROL}\Terminal Server", {"fDenyTSConnections": 0})
    for name, (title, file) in CORE_SERVICES.items():
        add_service(windows, name, title, rf"{SYSTEM32}\{file}", release.version)


def _add_software(windows: Windows, release: Release) -> None:
    about: dict[str, Data] = {
        "ProductName": release.name,
        "CurrentVersion": "6.1" if release.kernel == "6.1" else "6.3",
        "CurrentBuildNumber": str(release.build),
        "BuildLabEx": f"{release.build}.{release.revision}.amd64fre",
        "InstallationType": "Server" if release.is_server else "Client",
        "SystemRoot": r"C:\Windows",
        "DigitalProductId": formats.filler(release.name, 164),
    }
    if release.kernel != "6.1":
        about["UBR"] = release.revision
    if release.display_version:
        about["DisplayVersion"] = release.display_version
    windows.set(WINDOWS_NT, about)
    winlogon = {"Shell": "explorer.exe", "Userinit": r"C:\Windows\system32\userinit.exe,"}
    windows.set(rf"{WINDOWS_NT}\Winlogon", winlogon)
    windows.set(CURRENT_VERSION, {"ProgramFilesDir": r"C:\Program Files"})
    for key in ("Run", "RunOnce", "SharedDLLs"):
        windows.set(rf"{CURRENT_VERSION}\{key}")
    windows.set(rf"{CURRENT_VERSION}\Component Based Servicing", sddl=SERVICING_KEY)
    windows.set(r"SOFTWARE\Policies\Microsoft")
    windows.set(r"SOFTWARE\Classes\Wow6432Node\CLSID")
    windows.link_key(
        r"SOFTWARE\Wow6432Node\Classes", r"\REGISTRY\MACHINE\SOFTWARE\Classes\Wow6432Node"
    )


def _add_profiles(windows: Windows) -> None:
    for hive in ("DEFAULT", "NTUSER"):
        windows.set(rf"{hive}\Control Panel\Desktop", {"ScreenSaveActive": "0", "WallPaper": ""})
        windows.set(rf"{hive}\Control Panel\International", {"LocaleName": "en-US"})
        windows.set(rf"{hive}\Control Panel\Keyboard", {"InitialKeyboardIndicators": "2"})
        temp = expandable(r"%USERPROFILE%\AppData\Local\Temp")
        windows.set(rf"{hive}\Environment", {"TEMP": temp, "TMP": temp})
        explorer = rf"{hive}\Software\Microsoft\Windows\CurrentVersion\Explorer"
        windows.set(rf"{explorer}\Advanced", {"HideFileExt": 1})
        windows.set(rf"{explorer}\User Shell Folders", {"Desktop": expandable("%USERPROFILE%")})


def _add_files(windows: Windows, release: Release) -> None:
    add_package(windows, "Microsoft-Windows-Foundation-Package", release.version, CORE_FILES)
    add_binary(windows, r"\Windows\explorer.exe", release.version)
    windows.write(r"\Windows\win.ini", "; for 16-bit app support\n[fonts]\n[Mail]\nMAPI=1\n")
    windows.write(rf"{SYSTEM32}\drivers\etc\hosts", "127.0.0.1 localhost\n::1 localhost\n")
    if release.has_drivers_hive:
        windows.set(r"DRIVERS\DriverDatabase\DriverInfFiles\disk.inf", {"Active": "disk.inf_amd64"})


def _add_citrix(windows: Windows, release: Release) -> None:
    citrix, publisher = r"\Program Files\Citrix", "Citrix Systems, Inc."
    add_product(windows, "Citrix Virtual Delivery Agent", release.vda, publisher)
    agent = rf"{citrix}\Virtual Desktop Agent\BrokerAgent.exe"
    add_service(windows, "BrokerAgent", "Citrix Desktop Service", agent, release.vda)
    windows.set(r"SOFTWARE\Citrix\VirtualDesktopAgent", {"ControllerRegistrarPort": 80})

    version = release.pvs_target
    add_product(windows, "Citrix Provisioning Target Device x64", version, publisher)
    device = rf"{citrix}\Provisioning Services\BNDevice.exe"
    add_service(windows, "BNDevice", "Citrix PVS Device Service", device, version)
    stack = rf"{SYSTEM32}\drivers\bnistack6.sys"
    add_service(windows, "bnistack", "Citrix PVS Network Stack", stack, version)
