"""The applications that the site installs. Their makers are invented."""

from dataclasses import dataclass, field

from lab.regf import Value
from lab.regf.names import wide
from lab.site.model import Environment
from lab.site.windows import Windows, formats
from lab.site.windows.editor import REG_LINK, Data, expandable, qword
from lab.site.windows.installing import add_binary, add_product, add_service, append_to_path


@dataclass(frozen=True)
class Program:
    """A step that installs a program. `$sql` and the like stand for the environment's names."""

    maker: str
    name: str
    version: str
    binaries: tuple[str, ...]
    settings: dict[str, Data] = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)
    has_service: bool = False
    is_on_path: bool = False

    @property
    def title(self) -> str:
        return f"{self.maker} {self.name}"

    @property
    def folder(self) -> str:
        return rf"\Program Files\{self.maker}\{self.name}"

    @property
    def key(self) -> str:
        return rf"SOFTWARE\{self.maker}\{self.name}"

    def __call__(self, windows: Windows, environment: Environment) -> None:
        add_product(windows, self.title, self.version, self.maker)
        windows.set(self.key, {"InstallDir": f"C:{self.folder}", "Version": self.version})
        for name, data in self.settings.items():
            windows.set(self.key, {name: environment.fill(data) if isinstance(data, str) else data})
        for binary in self.binaries:
            add_binary(windows, rf"{self.folder}\{binary}", self.version)
        if self.config:
            config = environment.fill(formats.app_config(self.config))
            windows.write(rf"{self.folder}\{self.binaries[0]}.config", config)
        if self.has_service:
            service = self.title.replace(" ", "")
            add_service(windows, service, self.title, rf"{self.folder}\{service}.exe", self.version)
        if self.is_on_path:
            append_to_path(windows, self.folder)


OFFICE = Program(
    "Quillon",
    "Office",
    "16.0.5",
    ("write.exe", "sheet.exe", "slides.exe", "mail.exe", "proofing.dll", "charts.dll"),
    {"TemplatePath": r"$profile_share\Templates", "FirstRun": 0},
)
PDF_READER = Program("Foliant", "Reader", "23.6.1", ("reader.exe", "render.dll"), {"Updates": 0})
DATABASE_CLIENT = Program(
    "Tessera",
    "SQL Client",
    "11.2.0",
    ("tsql.exe", "tsqlnet.dll"),
    {"Host": "$sql"},
    is_on_path=True,
)
PAYROLL = Program(
    "Harrow",
    "Payroll",
    "6.4.2",
    ("payroll.exe", "tax.dll", "payslip.dll"),
    {"Server": "$sql", "Timeout": 30},
    {"Database": "Server=$sql;Database=Payroll;Integrated Security=true"},
)
SCHEDULING = Program(
    "Meridian", "Scheduling", "9.1.0", ("rota.exe", "calendar.dll"), {"Server": "$sql"}
)
IMAGING = Program(
    "Lucent Bay",
    "Imaging",
    "4.0.7",
    ("viewer.exe", "dicom.dll", "codecs.dll"),
    {"CacheMegabytes": 512},
    has_service=True,
)
RECORDS = Program(
    "Alder",
    "Records",
    "12.3.0",
    ("records.exe", "forms.dll"),
    {"Server": "$sql"},
    {"Database": "Server=$sql;Database=Records;User Id=records;Password=Heron-Quartz-41"},
    has_service=True,
)
PHARMACY = Program("Alder", "Pharmacy", "3.8.1", ("pharmacy.exe", "labels.dll"), {"Server": "$sql"})
DISPATCH = Program(
    "Waypost",
    "Dispatch",
    "2.5.0",
    ("dispatch.exe", "routes.dll"),
    {"Server": "$sql", "Exports": r"$profile_share\Dispatch"},
    {"Database": "Server=$sql;Database=Dispatch;Integrated Security=true"},
    has_service=True,
    is_on_path=True,
)
RUNTIME = Program(
    "Larkspur",
    "Runtime",
    "4.1.0",
    ("runtime.dll", "print.dll", "fax.dll"),
    {"ApiLevel": 4, "LegacyMode": 1},
)
LEDGER = Program(
    "Larkspur",
    "Ledger",
    "7.2.0",
    ("Ledger.exe", "Ledger.Core.dll", "Ledger.Reports.dll"),
    {
        "": "Larkspur Ledger",
        "DatabaseServer": "$sql",
        "DatabasePort": 1433,
        "LogFolder": expandable(r"%ProgramData%\Larkspur\Logs"),
        "Modules": ["Payables", "Receivables", "Assets"],
        "CacheBytes": qword(6 * 2**30),
        "WindowLayout": formats.filler("layout", 48),
        "ChartOfAccounts": formats.filler("accounts", 20_000),
        "Installed": Value(0, b""),
        "WireVersion": Value(5, (7).to_bytes(4, "big")),
        "SharedSettings": Value(REG_LINK, wide(r"\REGISTRY\MACHINE\SOFTWARE\Larkspur\Runtime")),
        "DongleResources": Value(8, bytes(4)),
        "DongleDescriptor": Value(9, bytes(16)),
        "DongleRequirements": Value(10, (32).to_bytes(32, "little")),
    },
    {"Database": "Server=$sql;Database=Ledger;Integrated Security=true", "Currency": "EUR"},
    has_service=True,
)


def install_runtime(windows: Windows, environment: Environment) -> None:
    RUNTIME(windows, environment)
    for plugin in ("Fax", "Print"):
        windows.set(rf"{RUNTIME.key}\Plugins\{plugin}", {"Library": f"{plugin.lower()}.dll"})


def install_ledger(windows: Windows, environment: Environment) -> None:
    """An installer that also changes and removes parts of the runtime that it builds on."""
    LEDGER(windows, environment)
    windows.set(
        rf"{LEDGER.key}\Reports",
        {"PageSize": "A4"},
        sddl="O:BAG:SYD:PAI(A;CI;KA;;;SY)(A;CI;KA;;;BA)(A;CI;KRKW;;;BU)",
    )
    windows.set(r"NTUSER\Software\Larkspur\Ledger", {"ShowWelcome": 0})
    windows.set(RUNTIME.key, {"ApiLevel": 5})
    add_binary(windows, rf"{RUNTIME.folder}\runtime.dll", "4.1.3")
    windows.delete_value(RUNTIME.key, "LegacyMode")
    windows.delete_key(rf"{RUNTIME.key}\Plugins\Fax")
    windows.delete(rf"{RUNTIME.folder}\fax.dll")


def install_pharmacy(windows: Windows, environment: Environment) -> None:
    """A build with the database's name compiled in, where nothing can rewrite it."""
    PHARMACY(windows, environment)
    connection = environment.fill("Server=$sql;Database=Pharmacy")
    add_binary(windows, rf"{PHARMACY.folder}\Pharmacy.Data.dll", PHARMACY.version, connection)
