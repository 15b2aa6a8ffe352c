"""What installers leave behind: services, products and servicing packages."""

import uuid

from lab.site.windows import formats
from lab.site.windows.editor import Data, Windows, expandable

CONTROL = r"SYSTEM\CurrentControlSet\Control"
SERVICES = r"SYSTEM\CurrentControlSet\Services"
SESSION_MANAGER = rf"{CONTROL}\Session Manager"
CURRENT_VERSION = r"SOFTWARE\Microsoft\Windows\CurrentVersion"
WINDOWS_NT = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion"
SYSTEM32 = r"\Windows\System32"
PUBLISHER_KEY = "31bf3856ad364e35"
KERNEL_DRIVER, OWN_PROCESS, SHARED_PROCESS = 0x1, 0x10, 0x20
AT_BOOT, AUTOMATIC, ON_DEMAND = 0, 2, 3
INSTALLED = 112


def add_binary(windows: Windows, path: str, version: str, text: str = "") -> None:
    windows.write(path, formats.binary(path.rpartition("\\")[2], version, text))


def add_service(windows: Windows, name: str, title: str, path: str, version: str) -> None:
    """Register a service, or a driver if `path` names one, and write its binary."""
    add_binary(windows, path, version)
    key = rf"{SERVICES}\{name}"
    windows.set(key, {"DisplayName": title, "ErrorControl": 1})
    if path.endswith(".sys"):
        image = path.removeprefix("\\Windows\\")
        windows.set(key, {"Type": KERNEL_DRIVER, "Start": AT_BOOT})
    else:
        image = f'"C:{path}"'
        windows.set(key, {"Type": OWN_PROCESS, "Start": AUTOMATIC, "ObjectName": "LocalSystem"})
    windows.set(key, {"ImagePath": expandable(image)})


def cached_package(product: str) -> str:
    return rf"\Windows\Installer\{formats.filler(product, 3).hex()}.msi"


def add_product(windows: Windows, name: str, version: str, publisher: str) -> None:
    """Register a Windows Installer product, with its cached package."""
    code = formats.guid(name)
    # Windows Installer names its own keys by the GUID's bytes, with each pair of digits swapped.
    packed = uuid.UUID(code).bytes_le[::-1].hex().upper()[::-1]
    package = cached_package(name)
    windows.write(package, formats.installer(f"{name} {version}"))
    about: dict[str, Data] = {
        "DisplayName": name,
        "DisplayVersion": version,
        "Publisher": publisher,
        "UninstallString": expandable(f"MsiExec.exe /X{code}"),
        "WindowsInstaller": 1,
    }
    windows.set(rf"{CURRENT_VERSION}\Uninstall\{code}", about)
    windows.set(
        rf"{CURRENT_VERSION}\Installer\UserData\S-1-5-18\Products\{packed}\InstallProperties",
        {"DisplayName": name, "DisplayVersion": version, "LocalPackage": f"C:{package}"},
    )
    windows.set(rf"SOFTWARE\Classes\Installer\Products\{packed}", {"ProductName": name})


def add_package(windows: Windows, name: str, version: str, files: list[str]) -> None:
    """Install a servicing package. Each of its files in System32 is a hard link into WinSxS."""
    package = f"{name}~{PUBLISHER_KEY}~amd64~~{version}"
    windows.write(rf"\Windows\servicing\Packages\{package}.mum", formats.manifest(name, version))
    windows.set(
        rf"{CURRENT_VERSION}\Component Based Servicing\Packages\{package}",
        {"CurrentState": INSTALLED, "InstallName": f"{package}.mum", "Visibility": 1},
    )
    for file in files:
        identity = f"microsoft-windows-{file.partition('.')[0]}"
        suffix = formats.filler(identity + version, 8).hex()
        component = f"amd64_{identity}_{PUBLISHER_KEY}_{version}_none_{suffix}"
        stored = rf"\Windows\WinSxS\{component}\{file}"
        add_binary(windows, stored, version)
        windows.link_file(rf"{SYSTEM32}\{file}", stored)
        windows.set(
            rf"COMPONENTS\DerivedData\Components\{component}",
            {"identity": f"{identity}, Version={version}".encode(), f"f!{file}": 1},
        )


def append_to_path(windows: Windows, folder: str) -> None:
    key = rf"{SESSION_MANAGER}\Environment"
    windows.set(key, {"Path": expandable(f"{windows.text(key, 'Path')};C:{folder}")})
