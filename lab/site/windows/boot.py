"""What changes in an image merely because it was booted, and then sealed."""

import random

from lab.regf.layout import filetime
from lab.site.windows.editor import Windows, qword
from lab.site.windows.formats import guid
from lab.site.windows.installing import (
    CONTROL,
    CURRENT_VERSION,
    SERVICES,
    SESSION_MANAGER,
    SYSTEM32,
    WINDOWS_NT,
)


def boot_and_seal(windows: Windows, computer: str) -> None:
    chance = random.Random(f"{computer} {windows.clock.isoformat()}")
    _registry_noise(windows, chance)
    _file_noise(windows, chance)
    _identity(windows, chance, computer)
    windows.set(
        r"SOFTWARE\Login Consultants\BISF",
        {
            "LIC_BISF_PersState": "AfterPrep",
            "LIC_BISF_PrepLastRunTime": f"{windows.clock:%m/%d/%Y %H:%M:%S}",
        },
    )


def _registry_noise(windows: Windows, chance: random.Random) -> None:
    now = filetime(windows.clock.timestamp())
    ticks = qword(int.from_bytes(now, "little"))
    windows.set(r"SYSTEM\RNG", {"Seed": chance.randbytes(76)})
    windows.set(rf"{CONTROL}\Windows", {"ShutdownTime": now})
    windows.set(rf"{CONTROL}\Lsa", {"LsaPid": 4 * chance.randrange(120, 250)})
    windows.set(rf"{SESSION_MANAGER}\AppCompatCache", {"AppCompatCache": chance.randbytes(20_000)})
    windows.set(
        rf"{SESSION_MANAGER}\Memory Management\PrefetchParameters",
        {"BootId": windows.clock.toordinal() % 5000},
    )
    windows.set(rf"{SERVICES}\W32Time\Config", {"LastKnownGoodTime": ticks})
    windows.set(rf"{SERVICES}\W32Time\SecureTimeLimits", {"SecureTimeEstimated": ticks})
    windows.set(rf"{SERVICES}\SharedAccess\Epoch", {"Epoch": chance.randrange(9000)})
    for writer in ("Registry", "System", "WMI"):
        windows.set(rf"{SERVICES}\VSS\Diag\{writer} Writer", {"IDENTIFY": chance.randbytes(72)})
    windows.set(rf"{CURRENT_VERSION}\Reliability", {"LastAliveStamp": now})
    windows.set(rf"{CURRENT_VERSION}\Group Policy\State\Machine", {"EndTime": ticks})
    windows.set(rf"{CURRENT_VERSION}\BITS", {"JobInactivityStamp": ticks})
    states = {chance.randbytes(8).hex().upper(): chance.randbytes(12) for _ in range(12)}
    windows.set(rf"{WINDOWS_NT}\Notifications\Data", states)
    cache = rf"DEFAULT\Software\Classes\Local Settings\MuiCache\{chance.randrange(256):X}"
    windows.set(cache, {"LanguageList": ["en-US", "en"]})


def _file_noise(windows: Windows, chance: random.Random) -> None:
    stamp = f"{windows.clock:%Y-%m-%d %H:%M:%S}"
    for log in ("Application", "Security", "System"):
        events = b"ElfFile\0" + chance.randbytes(chance.randrange(2000, 4000))
        windows.write(rf"{SYSTEM32}\winevt\Logs\{log}.evtx", events)
    for program in ("SVCHOST", "POWERSHELL"):
        name = f"{program}.EXE-{chance.randbytes(4).hex().upper()}.pf"
        windows.write(rf"\Windows\Prefetch\{name}", b"MAM\x04" + chance.randbytes(900))
    windows.write(rf"\Windows\Temp\tmp{chance.randbytes(2).hex()}.tmp", chance.randbytes(64))
    windows.write(r"\Windows\bootstat.dat", chance.randbytes(256))
    windows.write(r"\Windows\WindowsUpdate.log", f"{stamp} Agent: 0 updates found\n")
    windows.write(r"\Windows\Logs\CBS\CBS.log", f"{stamp}, Info CBS TrustedInstaller ends\n")


def _identity(windows: Windows, chance: random.Random, computer: str) -> None:
    address = f"192.0.2.{chance.randrange(10, 250)}"
    windows.set(rf"{CONTROL}\ComputerName\ComputerName", {"ComputerName": computer})
    windows.set(rf"{SERVICES}\Tcpip\Parameters", {"Hostname": computer, "NV Hostname": computer})
    windows.set(
        rf"{SERVICES}\Tcpip\Parameters\Interfaces\{guid(computer).lower()}",
        {"DhcpIPAddress": address, "LeaseObtainedTime": int(windows.clock.timestamp())},
    )
    windows.set(rf"{SERVICES}\bnistack\PVSAgent", {"ClientIP": address})
    windows.set(r"SYSTEM\MountedDevices", {r"\DosDevices\D:": chance.randbytes(12)})
    windows.set(r"SOFTWARE\Microsoft\Cryptography", {"MachineGuid": guid(computer)[1:-1].lower()})
    windows.set(rf"{CURRENT_VERSION}\WindowsUpdate", {"SusClientId": guid(f"{chance.random()}")})
    windows.set(r"SAM\SAM\Domains\Account", {"F": chance.randbytes(240)})
    windows.set(r"SECURITY\Policy\Secrets\$MACHINE.ACC\CurrVal", {"": chance.randbytes(300)})
    windows.write(r"\Personality.ini", f"[StringData]\n$DeviceName={computer}\n$Ip={address}\n")
