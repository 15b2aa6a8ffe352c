"""Every module that answers calls. Importing one registers its handlers."""

import lab.farm.changing
import lab.farm.mounts
import lab.farm.reading  # noqa: F401
from lab.calls import HANDLERS

__all__ = ["HANDLERS"]
