"""Prepares C# for the lab's Add-Type: its imported functions swapped, its assembly cached."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from lab.calls import Caller, handler

STAND_IN = Path(__file__).with_name("Native.cs")
IMPORTS = re.compile(r"^    internal static class Native$.*?^    }$", re.MULTILINE | re.DOTALL)


@handler("Add-Type")
def add_type(caller: Caller, arguments: dict[str, Any]) -> dict[str, Any]:
    """Where the assembly belongs, and the source to build it from unless it is there."""
    source, swapped = IMPORTS.subn("", arguments["source"])
    if swapped:
        source += STAND_IN.read_text("utf-8")
    digest = hashlib.sha256(f"{arguments['powershell']}\n{source}".encode()).hexdigest()
    assembly = _cache_folder() / f"{digest[:32]}.dll"
    return {"assembly": str(assembly), "source": "" if assembly.exists() else source}


def _cache_folder() -> Path:
    """Shared by all of a user's labs, since compiling takes seconds."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pvs-portal-lab"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
