from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def declared_in(package: str, name: str) -> Iterator[Any]:
    """What each module of the package calls `name`, so that a new topic is one new file."""
    for found in iter_modules(import_module(package).__path__):
        module = import_module(f"{package}.{found.name}")
        if hasattr(module, name):
            yield getattr(module, name)
