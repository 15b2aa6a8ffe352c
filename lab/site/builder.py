"""Turns the site's story into farms, devices and Windows trees."""

import secrets
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lab.farm import Lab
from lab.farm.domain import Domain
from lab.farm.state import Access
from lab.site import base_image
from lab.site.model import Branch, Environment, Lineage
from lab.site.story import ENVIRONMENTS, LINEAGES, PROD
from lab.site.windows import Windows, boot_and_seal, install_windows
from lab.site.windows.releases import Release

ACCOUNT = r"CORP\svc-pvs-portal"
PROD_LAG = timedelta(days=7)


def build(lab: Lab, hives: Path | None, lineages: int = len(LINEAGES)) -> None:
    """Add what the lab lacks of the site's first `lineages`. Each appears whole or not at all.

    With `hives`, a folder of hives that Windows wrote, the first lineage stands on those.
    """
    for environment in ENVIRONMENTS:
        _add_farm(lab, environment)
    today = datetime.now(UTC).replace(hour=9, minute=30, second=0, microsecond=0)
    for position, lineage in enumerate(LINEAGES[:lineages]):
        with lab.edit() as state:
            for environment in ENVIRONMENTS:
                if lineage.vdisk(environment) not in state.vdisks:
                    disk = DiskBuilder(lab, lineage, environment, today)
                    disk.add_base(None if position else hives)
                    disk.add_devices(top=disk.add_versions())


def _add_farm(lab: Lab, environment: Environment) -> None:
    with lab.edit() as state:
        if environment.farm not in state.farms:
            lab.add_farm(environment.farm, ACCOUNT, secrets.token_urlsafe())
            lab.add_store(environment.farm, environment.store)
            for server in environment.servers:
                lab.add_server(environment.farm, server)
            domain = Domain(lab)
            domain.set_group(f"{environment.name} PVS servers", list(environment.servers))
            for server in environment.servers:
                domain.reboot(server)


class DiskBuilder:
    def __init__(
        self, lab: Lab, lineage: Lineage, environment: Environment, today: datetime
    ) -> None:
        self._lab = lab
        self._lineage = lineage
        self._environment = environment
        self._today = today
        self._name = lineage.vdisk(environment)
        self._is_prod = environment == PROD
        self._lag = PROD_LAG if self._is_prod else timedelta()
        # Windows allows a computer's name 15 characters.
        self._device_prefix = f"{environment.name[0].upper()}-IMG{LINEAGES.index(lineage) + 1}"

    def add_base(self, hives: Path | None) -> None:
        lineage, environment = self._lineage, self._environment
        created = self._today - timedelta(lineage.days_ago) + self._lag
        self._lab.remove_version(self._name, 0)  # an interrupted build may have left half of it
        self._lab.add_vdisk(
            environment.farm, environment.store, self._name, created, lineage.description
        )
        if isinstance(lineage.origin, Branch):
            self._copy(lineage.origin)
        else:
            self._install(lineage.origin, created, hives)

    def add_versions(self) -> int:
        """Returns the number of the last."""
        lineage, number = self._lineage, 0
        history = [(version, self._lag) for version in lineage.shared]
        history += [(own, timedelta()) for own in (lineage.prod if self._is_prod else lineage.test)]
        for version, lag in history:
            created = self._today - timedelta(version.days_ago) + lag
            number = self._lab.add_version(self._name, created, version.description, "production")
            with self._open(number, created) as windows:
                for step in version.steps:
                    step(windows, self._environment)
                boot_and_seal(windows, f"{self._device_prefix}-MAINT")
        return number

    def add_devices(self, top: int) -> None:
        self._add_device("MAINT", "Maintenance", "maintenance", None)
        self._add_device("PILOT", "Pilot", "test", top)
        # In prod, one device has not rebooted since the last release.
        running = [top] * 5 + [top - 1] if self._is_prod else [top]
        for position, number in enumerate([*running, None], start=1):
            self._add_device(f"{position:02}", self._lineage.name, "production", number)

    def _add_device(self, suffix: str, collection: str, kind: Access, running: int | None) -> None:
        name = f"{self._device_prefix}-{suffix}"
        self._lab.add_device(self._environment.farm, name, collection, kind, self._name, running)

    def _install(self, release: Release, created: datetime, hives: Path | None) -> None:
        with self._open(0, created) as windows:
            if hives:
                base_image.lay_real_hives(windows, hives, release)
            install_windows(
                windows, release, self._lineage.prod_control_set if self._is_prod else 1
            )
            base_image.furnish(windows, release)
            base_image.join_environment(windows, self._environment)
            boot_and_seal(windows, f"{self._device_prefix}-MAINT")

    def _copy(self, branch: Branch) -> None:
        lab, source = self._lab, (branch.lineage.vdisk(self._environment), branch.number)
        trees = lab.tree(*source), lab.tree(self._name, 0)
        subprocess.run(["cp", "--archive", "--no-target-directory", *trees], check=True)
        shutil.copyfile(lab.sidecar(*source), lab.sidecar(self._name, 0))

    def _open(self, number: int, clock: datetime) -> Windows:
        lab = self._lab
        return Windows(lab.tree(self._name, number), lab.sidecar(self._name, number), clock)
