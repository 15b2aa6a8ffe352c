"""Writes to an image on a PVS server. Python has decided what; Windows does the writing."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from portal.changes.image import HIVE_FILES
from portal.plans.model import Operation
from workers.remote import assumptions
from workers.remote.farm_state import VersionRef
from workers.remote.transport import Connection
from workers.remote.wire import (
    LIBRARIES,
    SNAP_IN,
    WORK_SECONDS,
    Content,
    Loads,
    compress,
    pack_plan,
)

SELF_TEST_SECONDS = 600


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str  # what happened instead; empty when it passed


def apply(
    conn: Connection,
    ref: VersionRef,
    token: str,
    operations: Sequence[Operation],
    content: Content,
    healing: Loads | None = None,
) -> None:
    """Run the operations on a maintenance version, in one command, stopping at any surprise.

    `content(sha256)` yields a file's bytes. The hives in `healing` are loaded even if nothing is
    written to them. After an error the version may be half written: call `images.clean_up`, and
    discard it.
    """
    conn.run(
        "image/apply",
        {"token": token, "ref": asdict(ref)},
        deadline=WORK_SECONDS,
        libraries=(*LIBRARIES, SNAP_IN),
        payload=compress(pack_plan(operations, HIVE_FILES, content, healing)),
    )


def self_test(conn: Connection, token: str) -> list[Check]:
    """Try what writing assumes of Windows on a scratch hive and folder, by the code that writes."""
    trials = assumptions.trials(token)
    hives = {assumptions.HIVE: assumptions.HIVE_FILE}
    plans = (pack_plan(trial.operations, hives, assumptions.content) for trial in trials)
    result = conn.run(
        "image/self_test",
        {
            "token": token,
            "hive": assumptions.HIVE_FILE,
            "requests": [b64encode(b"".join(compress(plan))).decode() for plan in plans],
        },
        deadline=SELF_TEST_SECONDS,
        libraries=LIBRARIES,
    )
    return [_judge(trial, stop) for trial, stop in zip(trials, result["stops"], strict=True)]


def _judge(trial: assumptions.Trial, stop: str) -> Check:
    if trial.refusal in stop if trial.refusal else not stop:
        return Check(trial.name, True, "")
    # What follows the first sentence is advice about a plan.
    return Check(trial.name, False, stop.partition(". ")[0] or "It was not refused")
