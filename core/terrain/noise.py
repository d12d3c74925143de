"""Seeded noise. It uses only exactly rounded arithmetic, so it is the same on every machine."""

import numpy as np


def white(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """From 0 up to 1, unrelated between whole coordinates."""
    return (_hashed(x, y, seed) >> 8).astype(np.float32) / np.float32(1 << 24)


def _hashed(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    x, y = (n.astype(np.int64).astype(np.uint32) for n in (x, y))
    bits = x * np.uint32(0x9E3779B1) + y * np.uint32(0x85EBCA77)
    bits ^= np.uint32(seed * 0x27D4EB2F % (1 << 32))
    for shift, odd in (16, 0x7FEB352D), (15, 0x846CA68B):
        bits ^= bits >> shift
        bits *= np.uint32(odd)
    return bits ^ bits >> 16
