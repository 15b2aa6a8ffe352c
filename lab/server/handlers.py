"""Every module that answers calls. Importing one registers its handlers."""

import lab.farm.changing
import lab.farm.mounts
import lab.farm.reading
import lab.win32.assemblies
import lab.win32.bridge  # noqa: F401
from lab.calls import HANDLERS

__all__ = ["HANDLERS"]
