"""Marvin32, the hash that guards each entry of a new-format log."""

import numpy as np
from numpy.typing import NDArray

from portal.hives.compiler import kernel

SEED_HIGH, SEED_LOW = 0x82EF4D88, 0x7A4E55C5
MASK = 0xFFFFFFFF


def marvin32(data: memoryview) -> int:
    """The hash of a whole number of 32-bit words."""
    high, low = _mix(np.frombuffer(data.toreadonly(), np.uint32))
    return high << 32 | low


@kernel
def _mix(words: NDArray[np.uint32]) -> tuple[int, int]:
    high, low = SEED_HIGH, SEED_LOW
    count = len(words)
    for position in range(count + 2):
        # Two words close the message: 0x80, then 0.
        word = words[position] if position < count else 0x80 * (position == count)
        low = (low + word) & MASK
        high ^= low
        low = ((low << 20 | low >> 12) + high) & MASK
        high = ((high << 9 | high >> 23) ^ low) & MASK
        low = ((low << 27 | low >> 5) + high) & MASK
        high = (high << 19 | high >> 13) & MASK
    return high, low
