"""Typed calls for what a PVS server can do, over WinRM."""
