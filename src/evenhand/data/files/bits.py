"""Sets of positions in a text, one bit for each byte, so that NumPy handles 64 at a step."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Positions = NDArray[np.int64]

_CACHED_BYTES = 1 << 18  # compared at a time, so that the result is packed while still in cache


def where_equal(text: bytes, code: int) -> Bits:
    """The positions that hold the byte `code`."""
    packed = np.zeros(len(text) // 64 * 8 + 8, np.uint8)
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(text) if code in text else 0, _CACHED_BYTES):
        part = np.packbits(codes[start : start + _CACHED_BYTES] == code, bitorder="little")
        packed[start // 8 : start // 8 + len(part)] = part
    return packed.view("<u8")


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def positions(bits: Bits) -> Positions:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))


def count_before(bits: Bits, places: Positions) -> Positions:
    """How many positions of the set come before each of `places`."""
    words = places >> 6
    through = np.bitwise_count(bits).cumsum(dtype=np.int64).take(words)
    counts: Positions = through - np.bitwise_count(
        bits.take(words) >> (places & 63).view(np.uint64)
    )
    return counts


def after(bits: Bits) -> Bits:
    """The positions just after those of the set."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    return moved


def between(marks: Bits) -> Bits:
    """The positions from each odd mark up to the next: those with an odd count of marks so far."""
    inside = marks.copy()
    for step in (1, 2, 4, 8, 16, 32):
        inside ^= inside << step
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    return inside
