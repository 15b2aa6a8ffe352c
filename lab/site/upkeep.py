"""Steps other than installing a program: updates, settings, bad habits and corruption."""

import os

from lab.regf import damage
from lab.site.base_image import write_local_policy
from lab.site.model import Environment, Step
from lab.site.programs import DATABASE_CLIENT, PAYROLL, RECORDS
from lab.site.windows import Windows, formats
from lab.site.windows.installing import (
    SERVICES,
    SESSION_MANAGER,
    SYSTEM32,
    WINDOWS_NT,
    add_package,
    append_to_path,
    cached_package,
)
from lab.site.windows.system import CORE_FILES, install_app_v, install_ie


def cumulative_update(revision: int) -> Step:
    def step(windows: Windows, _: Environment) -> None:
        build = windows.text(WINDOWS_NT, "CurrentBuildNumber")
        add_package(windows, "Package_for_RollupFix", f"{build}.{revision}.1.9", CORE_FILES)
        if windows.get(WINDOWS_NT, "UBR"):
            windows.set(WINDOWS_NT, {"UBR": revision})

    return step


def internet_explorer(major: int) -> Step:
    return lambda windows, _: install_ie(windows, major)


def app_v(version: str) -> Step:
    return lambda windows, _: install_app_v(windows, version)


def payroll_timeout(seconds: int) -> Step:
    def step(windows: Windows, _: Environment) -> None:
        windows.set(PAYROLL.key, {"Timeout": seconds})

    return step


def shorten_idle_time(windows: Windows, environment: Environment) -> None:
    write_local_policy(windows, environment, revision=2, idle_minutes=30)


def mitigate_spectre(windows: Windows, _: Environment) -> None:
    settings = {"FeatureSettingsOverride": 72, "FeatureSettingsOverrideMask": 3}
    windows.set(rf"{SESSION_MANAGER}\Memory Management", settings)


def file_share_hotfix(windows: Windows, _: Environment) -> None:
    """Made straight in prod during an outage, and never taken back to test."""
    windows.set(rf"{SERVICES}\LanmanWorkstation\Parameters", {"DirectoryCacheLifetime": 0})
    windows.set(r"SOFTWARE\Operations\Hotfixes\HF-0042", {"Reason": "Stale folder listings"})
    folder = r"\Program Files\Operations"
    windows.write(rf"{folder}\HF-0042.cmd", "@echo off\nnet stop lanmanworkstation /y\n")
    append_to_path(windows, folder)


def name_databases(windows: Windows, environment: Environment) -> None:
    """Write the environment's names into the places where they are easily forgotten."""
    sql = environment.values["sql"]
    windows.set(r"SOFTWARE\Wow6432Node\ODBC\ODBC.INI\Reports", {"Server": sql})
    windows.set(DATABASE_CLIENT.key, {"KnownServers": [sql, "localhost"]})
    windows.write(
        rf"{DATABASE_CLIENT.folder}\network\admin\tnsnames.ora",
        f"REPORTS = (DESCRIPTION = (ADDRESS = (PROTOCOL = TCP)(HOST = {sql})(PORT = 1521)))\n",
    )
    sources = (
        f'<?xml version="1.0" encoding="utf-16"?>\n<sources><source host="{sql}" /></sources>\n'
    )
    windows.write(rf"{DATABASE_CLIENT.folder}\sources.xml", formats.utf16(sources))


def leave_passwords(windows: Windows, _: Environment) -> None:
    logon = {"DefaultUserName": "kiosk", "DefaultPassword": "Otter-Lantern-77"}
    windows.set(rf"{WINDOWS_NT}\Winlogon", logon)
    windows.write(
        rf"{SYSTEM32}\GroupPolicy\Machine\Preferences\Groups\Groups.xml",
        '<?xml version="1.0" encoding="utf-8"?>\n<Groups><User name="support">\n'
        '<Properties action="U" userName="support" cpassword="Vq3mZk8TnR1xWc5LbY0hJg" />\n'
        "</User></Groups>\n",
    )


def lose_writes(windows: Windows, _: Environment) -> None:
    """A storage outage. Booting heals none of it, as the Default profile is only ever copied."""
    config = r"\Windows\Microsoft.NET\Framework64\v4.0.30319\Config\machine.config"
    before = windows.path(config).stat()
    windows.write(config, bytes(before.st_size))
    os.utime(windows.path(config), ns=(before.st_atime_ns, before.st_mtime_ns))
    library = rf"{SYSTEM32}\msxml6.dll"
    windows.write(library, windows.path(library).read_bytes()[:700])
    explorer = r"Software\Microsoft\Windows\CurrentVersion\Explorer"
    damage.inject(windows.hive("NTUSER"), "list_pointer", explorer)


def shut_out_system(windows: Windows, _: Environment) -> None:
    """A hardening script that replaces a key's permissions, where it meant to add to them."""
    windows.set(RECORDS.key, sddl="O:BAG:SYD:P(A;CI;KR;;;BU)")


def clear_installer_cache(windows: Windows, _: Environment) -> None:
    """Someone short of disk space takes a cached package for a leftover."""
    windows.delete(cached_package(DATABASE_CLIENT.title))


def misfile_class(windows: Windows, _: Environment) -> None:
    """Damage to SOFTWARE that loading does not repair."""
    damage.inject(windows.hive("SOFTWARE"), "wrong_hash", r"Classes\CLSID")
