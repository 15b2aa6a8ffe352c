"""The manual steps of a plan: what a person must do in the new version."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from portal.changes import inventory, masking, paths
from portal.changes.model import VOLUME, Change, Class, FileState, ValueState
from portal.changes.reader import Reader
from portal.changes.rulebook import DRIVERS, SERVICING, shipped
from portal.changes.site_rules import in_force
from portal.formats import registry
from portal.hives import fold
from portal.plans.codec import short_id
from portal.plans.draft import Slot
from portal.plans.evidence import evidence_of
from portal.plans.ledger import some
from portal.plans.model import Evidence, ManualStep, Operation, Proof, Source

_UPDATE = re.compile(r"(?<![a-z])KB\d{6,7}|RollupFix", re.IGNORECASE)
_SERVICE = re.compile(r"SYSTEM\\ControlSet\d+\\Services\\.+", re.IGNORECASE)
_INF = re.compile(r"\\(?:FileRepository|DriverPackages)\\([^\\]+?\.inf)_", re.IGNORECASE)


def manual_steps(sources: Sequence[Source], key: bytes) -> list[ManualStep]:
    held: dict[str, dict[object, Change]] = defaultdict(dict)
    evidence: dict[str, dict[object, list[Evidence]]] = defaultdict(dict)
    for source in sources:
        image = Reader(source.after)
        for pick in (*source.manual, *source.picks):
            if pick.verdict.change_class is Class.MANUAL:
                change, rule = pick.change, pick.verdict.rule
                place = change.kind, paths.identity(change.address), change.address.element
                held[rule][place] = change
                evidence[rule][place] = list(evidence_of(rule, change, image))
    instructions = {it.name: it.instruction for it in (*in_force().rules, *shipped())}
    steps = []
    for rule, changes in sorted(held.items()):
        expected = tuple(sorted(set(chain.from_iterable(evidence[rule].values()))))
        names = sorted({name for change in changes.values() for name in _names(rule, change)})
        names += [f"{it.name} {it.detail}" for it in expected if it.proof is Proof.PROGRAM]
        title = masking.printable(f"{rule}: {some(names, 5)}" if names else rule)
        instruction = instructions.get(rule, "Repeat it in the new version.")
        id = short_id(key, rule, names, expected)
        steps.append(ManualStep(id, title, instruction, len(changes), expected))
    return steps


def task_steps(written: Iterable[Slot], key: bytes) -> list[ManualStep]:
    """Windows stores a hash of each task's XML, which rewriting makes wrong."""
    return [
        ManualStep(
            short_id(key, "task", paths.identity(slot.address)),
            masking.printable(f"Register the task {slot.address.path[len(paths.TASKS) :]} again"),
            "Its XML was edited for this environment, so Windows will not trust it. Boot the new "
            "version and run schtasks /Create /F /XML on it.",
            1,
        )
        for slot in written
        if slot.address.area == VOLUME
        and paths.is_within(slot.address.path, paths.TASKS)
        and isinstance(slot.state, FileState)
    ]


def account_steps(operations: Iterable[Operation], key: bytes) -> list[ManualStep]:
    """SAM is never read, so a service's logon is the one sign of a new local account."""
    logons = {
        registry.string(it.after.data)
        for it in operations
        if isinstance(it.after, ValueState)
        and fold(it.address.name or "") == fold("ObjectName")
        and _SERVICE.fullmatch(paths.full(it.address))
    }
    return [
        ManualStep(
            short_id(key, "account", fold(logon)),
            masking.printable(f"Create the local account {logon[2:]}"),
            "A service logs on with it, and neither accounts nor their passwords travel. Boot the "
            "new version, create the account if it is missing, and set the service's logon again.",
            1,
        )
        for logon in sorted(logons)
        if logon.startswith(".\\") and fold(logon) != fold(r".\LocalSystem")
    ]


def _names(rule: str, change: Change) -> list[str]:
    """What the change says was installed."""
    address = change.address
    if rule == SERVICING:
        return [
            name.upper() if name[2].isdigit() else name for name in _UPDATE.findall(address.path)
        ]
    if rule == DRIVERS:
        service = inventory.service_of(address.area, address.path)
        return [service] if service else [name.lower() for name in _INF.findall(address.path)]
    return []
