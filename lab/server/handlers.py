"""Every module that answers calls. Importing one registers its handlers."""

from importlib import import_module
from pkgutil import iter_modules

import lab.farm
import lab.win32
from lab.calls import HANDLERS

for package in (lab.farm, lab.win32):
    for module in iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")

__all__ = ["HANDLERS"]
