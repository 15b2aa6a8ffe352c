"""Numba, set up once: every array access is bounds-checked, and compiled code is cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

from numba import njit
from numba.extending import register_jitable

# Kernels allocate nothing, so they can do without Numba's reference counting (_nrt), which would
# cost more than their own work, both to compile and to run.
_OPTIONS: dict[str, Any] = {"boundscheck": True, "_nrt": False, "no_cfunc_wrapper": True}
_COMPILED_IN = ("cells.py", "compiler.py", "index.py", "layout.py", "workspace.py")


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    # Numba names its cache after the function, and notices changes only to the function's file.
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in _COMPILED_IN)
    function.__qualname__ += f"_{crc32(sources):08x}"
    compiled: Function = njit(cache=True, nogil=True, **_OPTIONS)(function)
    return compiled


def kernel_part[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels use a function. It is inlined, as a call would copy the whole workspace."""
    register_jitable(forceinline=True, **_OPTIONS)(function)
    return function
