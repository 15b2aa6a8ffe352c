"""The lab's stand-in for the registry code of Windows: real hive files, edited in place.

It shares nothing with the portal's reader, so that each is a check on the other.
"""

from lab.regf.errors import LoadFailed
from lab.regf.hive import Hive
from lab.regf.key import Key
from lab.regf.values import Value

__all__ = ["Hive", "Key", "LoadFailed", "Value"]
