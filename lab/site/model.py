"""The terms in which the site's story is told."""

from collections.abc import Callable
from dataclasses import dataclass
from string import Template

from lab.site.windows import Windows
from lab.site.windows.releases import Release


@dataclass(frozen=True)
class Environment:
    name: str
    is_protected: bool
    farm: str
    store: str
    servers: tuple[str, ...]
    values: dict[str, str]

    def fill(self, text: str) -> str:
        """Put this environment's names in place of `$sql` and the like."""
        return Template(text).substitute(self.values)


Step = Callable[[Windows, Environment], None]


@dataclass(frozen=True)
class Version:
    """What someone did in a version, besides booting and sealing it."""

    days_ago: int
    description: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Branch:
    """Each vDisk starts as a copy of the version with this number in its own environment."""

    lineage: Lineage
    number: int


@dataclass(frozen=True)
class Lineage:
    name: str
    description: str
    short_name: str
    origin: Release | Branch
    days_ago: int
    # The versions after the base: those that both environments have, and then their own.
    shared: tuple[Version, ...]
    test: tuple[Version, ...] = ()
    prod: tuple[Version, ...] = ()
    prod_control_set: int = 1

    def vdisk(self, environment: Environment) -> str:
        return f"{self.short_name}-{environment.name.title()}"
