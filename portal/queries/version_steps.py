"""What may be done to a version besides releasing it, and what that would affect.

Pages, the API and the job itself, once it has read PVS again, all ask here.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from portal.errors import Invalid, Refused
from portal.models import Access, JobKind, Promotion, PromotionState, Role, Version
from portal.queries.copies import require_rewritten
from portal.queries.lookup import releasing_role


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    kind: JobKind
    role: Role
    refusal: str  # empty if it is allowed
    effects: list[str]


Effects = Iterator[str]  # raises Refused if the step is not allowed


def steps_for(version: Version) -> list[Step]:
    return [step_for(version, name) for name in STEPS]


def step_for(version: Version, name: str) -> Step:
    if name not in STEPS:
        raise Invalid(f"There is no step named '{name}'. Choose from {', '.join(STEPS)}.")
    title, kind, effects = STEPS[name]
    role = {JobKind.MERGE: Role.OPERATOR, JobKind.OVERRIDE: Role.APPROVER}.get(
        kind, releasing_role(version.vdisk)
    )
    try:
        if version.deleted_at:
            raise Refused(f"{version} no longer exists in PVS. Choose another version.")
        return Step(name, title, kind, role, "", list(effects(version)))
    except Refused as refusal:
        return Step(name, title, kind, role, str(refusal), [])


def _replaced_by_merge(top: Version, new_base: bool) -> list[Version]:
    chain = list(top.vdisk.live_versions().filter(is_merged_away=False))
    return chain if new_base else chain[1:]


def _revert(version: Version, access: Access) -> Effects:
    if Access.values.index(version.access) <= Access.values.index(access):
        raise Refused(f"{version} is in {version.access}. Only a later stage can go back.")
    _require_idle(version)
    _require_flag(version, f"revert_{access}", "Only the newest can be, and not the override")
    vdisk = version.vdisk
    if version == vdisk.booting():
        earlier = vdisk.live_versions().filter(access=Access.PRODUCTION, number__lt=version.number)
        if (fallback := earlier.last()) is None:
            raise Refused(f"Devices would have nothing to boot without {version}. Keep it.")
        if fallback.is_merged_away:
            raise Refused(f"Devices would boot {fallback}, which is merged away. Keep {version}.")
        yield from _devices_move(fallback)
    if access == Access.MAINTENANCE:
        yield f"{version} becomes writable, and only a maintenance device can boot it."
    else:
        yield f"Only test and maintenance devices can boot {version}."
    if version.promotion and version.promotion.state == PromotionState.ROLLED_BACK:
        yield f"It cannot be released again, as {version.promotion} was rolled back."
    elif version.promotion:
        yield f"It can be released again only through {version.promotion}."
    elif vdisk.is_protected:
        yield "Releasing it again goes through every gate."


def _override(version: Version) -> Effects:
    if version.is_override:
        raise Refused(f"{version} is the override already.")
    if version.access != Access.PRODUCTION:
        raise Refused(f"{version} is in {version.access}. Release it to production first.")
    _require_flag(version, "override", "It may be pending or merged away")
    yield from _devices_move(version)
    later = version.vdisk.live_versions().filter(
        access=Access.PRODUCTION, number__gt=version.number
    )
    if later:
        yield f"This counts as rolling back {_numbers(list(later))}."
    yield "Devices stay on it, whatever is released, until the override is cleared."


def _clear_override(version: Version) -> Effects:
    if not version.is_override:
        raise Refused(f"{version} is not the override, so there is none to clear here.")
    released = version.vdisk.live_versions().filter(access=Access.PRODUCTION, is_pending=False)
    newest = released.last() or version
    yield from _devices_move(newest)
    if below := list(released.filter(is_rolled_back=True, number__lt=newest.number)):
        yield f"{newest} is built on {_numbers(below)}, which was rolled back."
    yield "Devices follow each new release again."


def _merge(version: Version, new_base: bool) -> Effects:
    vdisk = version.vdisk
    if version != vdisk.live_versions().last():
        raise Refused(f"A merge starts from the newest version, which {version} is not.")
    if version.access != Access.PRODUCTION:
        raise Refused(f"{version} is in {version.access}. Release or delete it first.")
    if vdisk.override() or version.is_rolled_back:
        raise Refused(
            f"{vdisk} is rolled back or held by an override, and a merge would bring "
            f"{version} to its devices. Settle that first."
        )
    _require_flag(
        version, "merge_base" if new_base else "merge", "It needs more versions, on every server"
    )
    replaced = _numbers(_replaced_by_merge(version, new_base))
    file = "a new base, as large as the whole image" if new_base else "one version on the same base"
    yield f"PVS merges {replaced} into {file}. The portal first captures any that it lacks."
    yield "The result waits in Test, and blocks new versions until it is released or deleted."
    yield f"Once it is in production, {vdisk} cannot be rolled back to {replaced}."


def _delete(version: Version) -> Effects:
    promotion = version.promotion
    if promotion and promotion.state in Promotion.OPEN and promotion.version == version:
        raise Refused(f"{version} belongs to {promotion}. Discard it from there.")
    if version.access == Access.PRODUCTION and not version.is_merged_away:
        raise Refused(f"{version} is in production. Roll it back, or revert it first.")
    _require_idle(version)
    if version.is_merged_away:
        _require_unneeded(version)
    _require_flag(version, "delete", "Only the newest can be, or one that was merged away")
    yield f"PVS deletes {version.file_name}. This cannot be undone."
    if not version.is_merged_away:
        yield "Whatever was done in it is lost, apart from what the portal has captured."
        return
    yield "The portal first captures every merged-away version that it lacks."
    if "override" in version.can:
        yield f"PVS could still have devices boot {version}. Afterwards there is no way back to it."
    else:
        yield "A merge has replaced it, so no rollback can reach it even now."


def _devices_move(to: Version) -> Effects:
    vdisk = to.vdisk
    if to == vdisk.booting():
        return
    require_rewritten(to)
    if to.is_rolled_back and (vdisk.is_protected or to.promotion_id):
        raise Refused(
            f"Devices would boot {to}, which was rolled back. "
            "Make a promotion that undoes or keeps its changes instead."
        )
    if not to.is_replicated:
        raise Refused(f"Devices would boot {to}, which some servers lack. Replicate it first.")
    devices = vdisk.devices.filter(type=Access.PRODUCTION).count()
    yield f"Production devices ({devices:,}) boot {to} from their next start."


def _require_idle(version: Version) -> None:
    if version.device_count:
        raise Refused(f"Devices ({version.device_count:,}) run {version}. Shut them down first.")


def _require_unneeded(version: Version) -> None:
    """A merged-away version may be built on this one. CanDelete is not known to consider that."""
    vdisk = version.vdisk
    booting = vdisk.booting()
    for other in vdisk.live_versions().filter(is_merged_away=True, number__gte=version.number):
        if other.device_count or other == booting:
            raise Refused(
                f"Devices still run or boot {other}, which needs {version.file_name}. "
                "Wait until they have all restarted on the merged version."
            )


def _require_flag(version: Version, flag: str, hint: str) -> None:
    if flag not in version.can:
        raise Refused(
            f"PVS does not allow this for {version} now. {hint}; nothing may have it mounted. "
            "If that has changed, sync the farm."
        )


def _numbers(versions: list[Version]) -> str:
    return ", ".join(f"v{version.number}" for version in versions)


STEPS: dict[str, tuple[str, JobKind, Callable[[Version], Effects]]] = {
    "revert-to-test": ("Revert to Test", JobKind.REVERT, lambda it: _revert(it, Access.TEST)),
    "revert-to-maintenance": (
        "Revert to Maintenance",
        JobKind.REVERT,
        lambda it: _revert(it, Access.MAINTENANCE),
    ),
    "override": ("Set as the override", JobKind.OVERRIDE, _override),
    "clear-override": ("Clear the override", JobKind.OVERRIDE, _clear_override),
    "merge": ("Merge", JobKind.MERGE, lambda it: _merge(it, new_base=False)),
    "merge-to-base": ("Merge to a new base", JobKind.MERGE, lambda it: _merge(it, new_base=True)),
    "delete": ("Delete", JobKind.DELETE_VERSION, _delete),
}
