"""The lab's farms: their state, and PVS's rules for changing it."""

from lab.farm.lab import Lab

__all__ = ["Lab"]
