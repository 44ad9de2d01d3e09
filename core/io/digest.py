"""A name for the content of some arrays."""

import hashlib

import numpy as np


def digest(*arrays: np.ndarray) -> str:
    total = hashlib.sha256()
    for values in arrays:
        total.update(repr(values.shape).encode())
        total.update(np.ascontiguousarray(values).data)
    return total.hexdigest()
