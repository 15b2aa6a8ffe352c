"""Text that is stored. Windows allows names that PostgreSQL and UTF-8 do not."""

import re
from datetime import datetime
from typing import Any

from django.utils.formats import date_format
from django.utils.timezone import localtime

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def spell_time(moment: datetime) -> str:
    return date_format(localtime(moment), "j M Y, H:i T")


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def storable(value: Any) -> Any:
    """`value`, with NUL and lone surrogates spelled out in all of its text.

    For showing and searching only: the exact names stay in blobs.
    """
    if isinstance(value, str):
        return _UNSTORABLE.sub(lambda match: f"<U+{ord(match[0]):04X}>", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value
