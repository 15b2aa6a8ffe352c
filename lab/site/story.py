"""The reference site's environments, and what happened to each of its images."""

from lab.site import programs, upkeep
from lab.site.model import Branch, Environment, Lineage, Version
from lab.site.windows import releases

YEAR = 365

TEST = Environment(
    name="test",
    is_protected=False,
    farm="Test farm",
    store="TestStore",
    servers=("PVS-T1", "PVS-T2"),
    values={
        "ddc": "ddc-test.corp.example",
        "sql": "sql-test.corp.example",
        "profile_share": r"\\files-test.corp.example\profiles",
    },
)
PROD = Environment(
    name="prod",
    is_protected=True,
    farm="Prod farm",
    store="ProdStore",
    servers=("PVS-P1", "PVS-P2"),
    values={
        "ddc": "ddc-prod.corp.example",
        "sql": "sql-prod.corp.example",
        "profile_share": r"\\files-prod.corp.example\profiles",
    },
)
ENVIRONMENTS = (TEST, PROD)

DESKTOP = Lineage(
    name="Windows 10 desktop",
    description="The standard desktop. Larkspur Ledger waits in test, and prod has a hotfix.",
    short_name="W10-Desktop",
    origin=releases.WINDOWS_10,
    days_ago=240,
    shared=(
        Version(
            150,
            "Office, PDF reader and Larkspur Runtime",
            (programs.OFFICE, programs.PDF_READER, programs.install_runtime),
        ),
    ),
    test=(Version(3, "Larkspur Ledger 7.2", (programs.install_ledger,)),),
    prod=(Version(21, "Hotfix HF-0042 for stale folder listings", (upkeep.file_share_hotfix,)),),
)

LEGACY_IE9 = Lineage(
    name="2008 R2 with IE 9",
    description="Applications that need IE 9 and App-V 4.6.",
    short_name="W2008R2-IE9",
    origin=releases.SERVER_2008_R2,
    days_ago=9 * YEAR,
    shared=(
        Version(8 * YEAR, "Payroll and SQL client", (programs.PAYROLL, programs.DATABASE_CLIENT)),
        Version(7 * YEAR, "PDF reader", (programs.PDF_READER, upkeep.lose_writes)),
        Version(2 * YEAR, "Last security rollup", (upkeep.cumulative_update(24544),)),
    ),
)

LEGACY_IE10 = Lineage(
    name="2008 R2 with IE 10",
    description="Applications that need IE 10 and App-V 4.6.",
    short_name="W2008R2-IE10",
    origin=Branch(LEGACY_IE9, 2),
    days_ago=6 * YEAR + 200,
    shared=(
        Version(6 * YEAR + 180, "Internet Explorer 10", (upkeep.internet_explorer(10),)),
        Version(5 * YEAR, "Scheduling", (programs.SCHEDULING, upkeep.misfile_class)),
    ),
    test=(Version(400, "Freed some disk space", (upkeep.clear_installer_cache,)),),
)

LEGACY_IE11 = Lineage(
    name="2008 R2 with IE 11",
    description="Applications that run on IE 11 and App-V 5, but on no newer Windows.",
    short_name="W2008R2-IE11",
    origin=Branch(LEGACY_IE10, 2),
    days_ago=4 * YEAR + 100,
    shared=(
        Version(
            4 * YEAR + 60,
            "Internet Explorer 11 and App-V 5.1",
            (upkeep.internet_explorer(11), upkeep.app_v("5.1.134.0")),
        ),
        Version(3 * YEAR, "Spectre and Meltdown settings", (upkeep.mitigate_spectre,)),
        Version(500, "Imaging viewer", (programs.IMAGING,)),
    ),
)

FINANCE = Lineage(
    name="2012 R2 finance",
    description="Payroll and reporting. Test and prod have each changed the same setting.",
    short_name="W2012R2-Finance",
    origin=releases.SERVER_2012_R2,
    days_ago=4 * YEAR,
    shared=(
        Version(3 * YEAR, "Payroll and SQL client", (programs.PAYROLL, programs.DATABASE_CLIENT)),
        Version(420, "Office", (programs.OFFICE, upkeep.mitigate_spectre)),
    ),
    test=(
        Version(
            12,
            "Reporting sources and a longer Payroll timeout",
            (upkeep.name_databases, upkeep.payroll_timeout(60)),
        ),
    ),
    prod=(Version(30, "Payroll timed out at month end", (upkeep.payroll_timeout(120),)),),
    prod_control_set=2,
)

GENERAL = Lineage(
    name="2016 general",
    description="Shared applications. A cumulative update and an application wait in test.",
    short_name="W2016-General",
    origin=releases.SERVER_2016,
    days_ago=3 * YEAR,
    shared=(
        Version(2 * YEAR + 250, "Office and PDF reader", (programs.OFFICE, programs.PDF_READER)),
        Version(2 * YEAR, "Kiosk sign-in", (upkeep.leave_passwords,)),
        Version(200, "Cumulative update", (upkeep.cumulative_update(6351),)),
    ),
    test=(
        Version(
            8,
            "Cumulative update and Scheduling",
            (upkeep.cumulative_update(6796), programs.SCHEDULING),
        ),
    ),
)

CLINICAL = Lineage(
    name="2016 clinical",
    description="Clinical applications. Pharmacy, in test, has a test name inside a DLL.",
    short_name="W2016-Clinical",
    origin=Branch(GENERAL, 1),
    days_ago=2 * YEAR + 100,
    shared=(
        Version(2 * YEAR + 60, "Records", (programs.RECORDS,)),
        Version(300, "Imaging viewer and hardening", (programs.IMAGING, upkeep.shut_out_system)),
    ),
    test=(Version(16, "Pharmacy 3.8", (programs.install_pharmacy,)),),
)

OPERATIONS = Lineage(
    name="2019 operations",
    description="The newest server image, to which applications move once they support it.",
    short_name="W2019-Operations",
    origin=releases.SERVER_2019,
    days_ago=500,
    shared=(
        Version(430, "Office and SQL client", (programs.OFFICE, programs.DATABASE_CLIENT)),
        Version(120, "Cumulative update", (upkeep.cumulative_update(5576),)),
    ),
    test=(
        Version(
            5, "Dispatch and a shorter idle time", (programs.DISPATCH, upkeep.shorten_idle_time)
        ),
    ),
)

# A lineage comes after the one that it branched from.
LINEAGES = (DESKTOP, LEGACY_IE9, LEGACY_IE10, LEGACY_IE11, FINANCE, GENERAL, CLINICAL, OPERATIONS)
