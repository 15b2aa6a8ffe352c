"""The PVS cmdlets that change versions, with PVS's own defaults, dangerous as they are."""

from datetime import UTC, datetime

from lab.farm.chain import Chain, refuse
from lab.farm.cmdlets import Call, Row, cmdlet
from lab.farm.errors import PvsRefusal
from lab.farm.reading import version_row
from lab.farm.state import Access, Version

MERGE_MODES: list[Access] = ["production", "test", "maintenance"]  # not the numbering of Access


def _named_or_highest(call: Call, chain: Chain) -> Version:
    return chain.find(call.arguments.get("Version", chain.vdisk.highest.number))


def _scheduled_date(call: Call) -> datetime | None:
    text = call.arguments.get("ScheduledDate")
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else None


@cmdlet("New-PvsDiskMaintenanceVersion", changes=True)
def new_version(call: Call) -> list[Row]:
    chain = call.chain()
    return [version_row(chain, chain.new_version())]


@cmdlet("Invoke-PvsPromoteDiskVersion", changes=True)
def promote(call: Call) -> None:
    chain = call.chain()
    if "TestVersion" in call.arguments:
        version = chain.find(call.arguments["TestVersion"])
        refuse(0 if version.access == "test" else 175)
    else:
        version = chain.vdisk.highest
        refuse(0 if version.access == "maintenance" else 163)
    access: Access = "test" if call.arguments.get("Test") else "production"
    chain.release(version, access, _scheduled_date(call))


@cmdlet("Invoke-PvsRevertDiskVersion", changes=True)
def revert(call: Call) -> None:
    chain = call.chain()
    to_test = "Version" in call.arguments or call.arguments.get("Test")
    chain.revert(_named_or_highest(call, chain), "test" if to_test else "maintenance")


@cmdlet("Set-PvsOverrideVersion", changes=True)
def override(call: Call) -> None:
    chain = call.chain()
    chain.override(chain.find(call.arguments["Version"]) if "Version" in call.arguments else None)


@cmdlet("Merge-PvsDisk", changes=True)
def merge(call: Call) -> None:
    access = MERGE_MODES[call.arguments.get("Access", 2)]
    call.chain().merge(bool(call.arguments.get("NewBase")), access)


@cmdlet("Remove-PvsDiskVersion", changes=True)
def remove(call: Call) -> None:
    chain = call.chain()
    chain.remove(_named_or_highest(call, chain))


@cmdlet("Set-PvsDiskVersion", changes=True)
def set_version(call: Call) -> None:
    chain = call.chain()
    if chain.mapped_on:
        raise PvsRefusal(199)
    version = chain.find(call.arguments["Version"])
    version.description = call.arguments.get("Description", version.description)
    if "ScheduledDate" in call.arguments:
        chain.schedule(version, _scheduled_date(call))
