"""Compares two samples of random draws."""

import numpy as np

# Two samples of one distribution pass this scaled Kolmogorov-Smirnov distance once in 10,000 times.
MAX_DISTANCE = 2.23


def same_distributions(ours, theirs):
    """Whether each column has one distribution in both, which have a row for each draw."""
    draws = len(ours)
    assert len(theirs) == draws
    for a, b in zip(np.sort(ours, axis=0).T, np.sort(theirs, axis=0).T, strict=True):
        values = np.union1d(a, b)
        gaps = np.searchsorted(a, values, "right") - np.searchsorted(b, values, "right")
        if np.abs(gaps).max() / draws >= MAX_DISTANCE * (2 / draws) ** 0.5:
            return False
    return True
