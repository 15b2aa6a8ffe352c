"""PVS's rules for the versions of one vDisk.

Each `why_not_*` gives the return code with which PVS refuses, or 0. The Can* flags and the
cmdlets both ask them, so the two cannot disagree.
"""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal

from lab.farm.errors import PvsRefusal
from lab.farm.folder import LabFolder
from lab.farm.state import Access, AuditEntry, Device, State, Task, VDisk, Version

NEW_VERSION_MB = 64
CREATED, RELEASED, REVERTED, MERGED, OVERRIDDEN, DELETED = 3005, 2051, 2050, 2049, 2060, 1016


def refuse(code: int) -> None:
    if code:
        raise PvsRefusal(code)


def is_pending(version: Version) -> bool:
    return version.scheduled is not None and version.scheduled > datetime.now(UTC)


class Chain:
    """A vDisk as one server acts on it. Changes need the state of an `edit()`."""

    def __init__(self, folder: LabFolder, state: State, vdisk: VDisk, server: str) -> None:
        self.folder, self.state, self.vdisk, self.server = folder, state, vdisk, server
        self.farm = state.farms[vdisk.farm]
        self.user = self.farm.username

    @cached_property
    def devices(self) -> list[Device]:
        return [d for d in self.state.devices.values() if d.vdisk == self.vdisk.name]

    @cached_property
    def running(self) -> Counter[int]:
        """How many devices run each version."""
        return Counter(d.running_version for d in self.devices if d.running_version is not None)

    @property
    def mapped_on(self) -> list[str]:
        mounts = ((server.name, server.mount) for server in self.state.servers.values())
        return [name for name, m in mounts if m and m.is_mapped and m.vdisk == self.vdisk.name]

    def find(self, number: int) -> Version:
        version = self.vdisk.version(number)
        if version is None:
            raise PvsRefusal(175)
        return version

    def why_not_change(self) -> int:
        if self.vdisk.highest.task:
            return 160
        return 159 if self.vdisk.is_private else 199 if self.mapped_on else 0

    def why_not_touch(self, version: Version) -> int:
        """A version's file cannot change hands while it is booted or attached."""
        mounts = (server.mount for server in self.state.servers.values() if server.mount)
        is_attached = any((m.vdisk, m.number) == (self.vdisk.name, version.number) for m in mounts)
        return self.why_not_change() or (
            101 if self.running[version.number] else 96 if is_attached else 0
        )

    def why_not_extend(self) -> int:
        if any(version.access != "production" for version in self.vdisk.versions):
            return self.why_not_change() or 160
        return self.why_not_change() or (193 if is_pending(self.vdisk.highest) else 0)

    def why_not_release(self, version: Version) -> int:
        if version.access == "maintenance":
            return self.why_not_touch(version)
        return self.why_not_change() or (163 if version.access == "production" else 0)

    def why_not_revert(self, version: Version, access: Access) -> int:
        above = [other for other in self.vdisk.versions if other.number > version.number]
        is_fixed = version is self.vdisk.versions[0] or version.number == self.vdisk.override
        if access == "test":
            fits = version.access == "production" and all(v.access != "production" for v in above)
        else:
            fits = version.access != "maintenance" and not above
        replaces_others = version.kind != "manual" and version.access == "production"
        return 175 if is_fixed or replaces_others or not fits else self.why_not_touch(version)

    def why_not_remove(self, version: Version) -> int:
        stands_alone = all(v is version or v.is_merged_away for v in self.vdisk.versions)
        is_top = version is self.vdisk.highest and not stands_alone
        if version.number == self.vdisk.override or not (is_top or version.is_merged_away):
            return 175
        return self.why_not_touch(version)

    def why_not_override(self, version: Version) -> int:
        fits = version.access == "production" and not version.is_merged_away
        return self.why_not_change() or (0 if fits and not is_pending(version) else 175)

    def why_not_merge(self, new_base: bool) -> int:
        if self.why_not_extend() == 160 or len(self._since_base()) < (1 if new_base else 2):
            return 194
        is_replicated = all(map(self.state.is_replicated, self.vdisk.versions))
        return self.why_not_extend() or (0 if is_replicated else 195)

    def _since_base(self) -> list[Version]:
        live = [version for version in self.vdisk.versions if not version.is_merged_away]
        return live[1:]

    def new_version(self) -> Version:
        refuse(self.why_not_extend())
        self._audit(CREATED)
        return self._extend("manual")

    def _audit(self, action: int) -> None:
        if self.farm.is_audited:
            self.farm.audit.append(
                AuditEntry(datetime.now(UTC), self.user, action, self.vdisk.name)
            )

    def merge(self, new_base: bool, access: Access) -> Version:
        refuse(self.why_not_merge(new_base))
        self._audit(MERGED)
        version = self._merge(new_base, access)
        if self.farm.holds_merges:
            self.farm.tasks.append(Task(self.vdisk.name))
            version.task = len(self.farm.tasks)
        return version

    def end_merge(self, state: Literal["cancelled", "ended"] = "ended", error: str = "") -> None:
        version = self.vdisk.highest
        task = self.farm.tasks[version.task - 1]
        task.state, task.error, version.task = state, error, 0
        if error or state == "cancelled":
            self._drop(version)

    def _merge(self, new_base: bool, access: Access) -> Version:
        version = self._extend("merge_base" if new_base else "merge")
        self._set_access(version, access)
        return version

    def _extend(self, kind: Literal["manual", "merge", "merge_base"]) -> Version:
        vdisk, parent = self.vdisk, self.vdisk.highest
        if self.state.copy_on(self.server, parent) != "current":
            raise PvsRefusal(61)
        if self.farm.stores[vdisk.store].free_mb < NEW_VERSION_MB:
            raise PvsRefusal(104)
        # Times are in whole seconds, and unlike PVS the lab can reuse a number within one.
        created = datetime.now(UTC).replace(microsecond=0)
        if vdisk.last_created:
            created = max(created, vdisk.last_created + timedelta(seconds=1))
        vdisk.last_created = created
        version = Version(parent.number + 1, created, "", "maintenance", kind)
        version.written_on, version.written_at = self.server, time.time()
        self.folder.copy_version(vdisk.name, parent.number, version.number)
        vdisk.versions.append(version)
        return version

    def note_write(self, version: Version) -> None:
        """The other servers' copies fall behind, until replication catches up."""
        if self.state.is_replicated(version):
            version.written_on, version.elsewhere = self.server, "stale"
        version.written_at = time.time()

    def release(self, version: Version, access: Access, scheduled: datetime | None = None) -> None:
        refuse(163 if access == version.access else self.why_not_release(version))
        self._audit(RELEASED)
        self.schedule(version, scheduled)
        if version.access == "maintenance":
            self.note_write(version)
        self._set_access(version, access)
        is_too_long = len(self._since_base()) >= self.farm.max_versions
        if self.farm.automatic_merge and is_too_long and not self.why_not_extend():
            self._merge(new_base=False, access="maintenance")

    def _set_access(self, version: Version, access: Access) -> None:
        version.access = access
        if access == "production" and version.kind in ("merge", "merge_base"):
            replaced = self.vdisk.versions if version.kind == "merge_base" else self._since_base()
            for older in replaced:
                older.is_merged_away |= older.number < version.number

    def schedule(self, version: Version, scheduled: datetime | None) -> None:
        if scheduled and scheduled <= datetime.now(UTC):
            raise PvsRefusal(178)
        version.scheduled = scheduled and scheduled.replace(second=0, microsecond=0)

    def revert(self, version: Version, access: Access) -> None:
        refuse(self.why_not_revert(version, access))
        self._audit(REVERTED)
        version.access, version.scheduled = access, None

    def remove(self, version: Version) -> None:
        refuse(self.why_not_remove(version))
        self._audit(DELETED)
        self._drop(version)

    def _drop(self, version: Version) -> None:
        self.vdisk.versions.remove(version)
        self.folder.remove_version(self.vdisk.name, version.number)

    def override(self, version: Version | None) -> None:
        refuse(self.why_not_override(version) if version else self.why_not_change())
        self._audit(OVERRIDDEN)
        self.vdisk.override = version.number if version else None

    def boot(self, device: Device, number: int | None) -> int:
        refuse(0 if self.vdisk.locator_settings["Enabled"] else 60)
        version = self._production_version() if number is None else self.find(number)
        if version.access == "maintenance":
            refuse(self.why_not_touch(version) if device.type == "maintenance" else 175)
        elif version.access == "test" and device.type == "production":
            refuse(175)
        device.running_version = version.number
        return version.number

    def _production_version(self) -> Version:
        if self.vdisk.override is not None:
            return self.find(self.vdisk.override)
        released = [v for v in self.vdisk.versions if v.access == "production"]
        return [v for v in released if not is_pending(v) and self.state.is_replicated(v)][-1]
