"""PVS's audit trail and tasks."""

from datetime import UTC, datetime

from lab.farm.cmdlets import Call, Row, cmdlet
from lab.farm.errors import PvsRefusal
from lab.farm.state import Task

TASK_STATES = {"running": 0, "cancelled": 1, "ended": 2}


@cmdlet("Get-PvsAuditTrail")
def get_audit_trail(call: Call) -> list[Row]:
    since = datetime.fromisoformat(call.arguments["BeginDate"]).astimezone(UTC)
    vdisk = call.chain().vdisk.name if "DiskLocatorId" in call.arguments else None
    return [
        {
            "Time": entry.at.isoformat(),
            "Domain": entry.user.partition("\\")[0],
            "UserName": entry.user.partition("\\")[2],
            "Action": entry.action,
        }
        for entry in call.farm.audit
        if entry.at >= since
        and entry.action in call.arguments["Action"]
        and vdisk in (None, entry.vdisk)
    ]


def _task(call: Call) -> Task:
    if not 0 < call.arguments["TaskId"] <= len(call.farm.tasks):
        raise PvsRefusal(3)
    task: Task = call.farm.tasks[call.arguments["TaskId"] - 1]
    return task


@cmdlet("Get-PvsTask")
def get_task(call: Call) -> list[Row]:
    task = _task(call)
    error = task.error and f"<Exception><Message>{task.error}</Message></Exception>"
    return [{"State": TASK_STATES[task.state], "MapiException": error}]


@cmdlet("Get-PvsTaskStatus")
def get_task_status(call: Call) -> int:
    return _task(call).percent


@cmdlet("Stop-PvsTask", changes=True)
def stop_task(call: Call) -> None:
    if (task := _task(call)).state == "running":
        call.chain_of(call.state.vdisks[task.vdisk]).end_merge("cancelled")
