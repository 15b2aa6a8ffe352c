"""The releases of Windows that the lab can imitate, with the Citrix software of their day."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    name: str
    kernel: str
    build: int
    revision: int
    ie: int
    app_v: str
    vda: str
    pvs_target: str
    display_version: str = ""

    @property
    def version(self) -> str:
        return f"{self.kernel}.{self.build}.{self.revision}"

    @property
    def is_server(self) -> bool:
        return "Server" in self.name

    @property
    def has_drivers_hive(self) -> bool:
        return self.build >= 9200


SERVER_2008_R2 = Release(
    name="Windows Server 2008 R2 Standard",
    kernel="6.1",
    build=7601,
    revision=17514,
    ie=9,
    app_v="4.6.3.24870",
    vda="7.6.0.5026",
    pvs_target="7.6.0.5019",
)
SERVER_2012_R2 = Release(
    name="Windows Server 2012 R2 Standard",
    kernel="6.3",
    build=9600,
    revision=19629,
    ie=11,
    app_v="5.1.134.0",
    vda="7.15.6000.674",
    pvs_target="7.15.27.9",
)
SERVER_2016 = Release(
    name="Windows Server 2016 Standard",
    kernel="10.0",
    build=14393,
    revision=4886,
    ie=11,
    app_v="5.2.0.0",
    vda="1912.0.5000.5174",
    pvs_target="1912.0.5000.12",
)
SERVER_2019 = Release(
    name="Windows Server 2019 Standard",
    kernel="10.0",
    build=17763,
    revision=4974,
    ie=11,
    app_v="5.2.0.0",
    vda="2203.0.3000.3300",
    pvs_target="2203.0.3000.8",
    display_version="1809",
)
WINDOWS_10 = Release(
    name="Windows 10 Enterprise",
    kernel="10.0",
    build=19045,
    revision=3570,
    ie=11,
    app_v="5.2.0.0",
    vda="2203.0.3000.3300",
    pvs_target="2203.0.3000.8",
    display_version="22H2",
)
