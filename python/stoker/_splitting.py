"""Deals records into parts, by Stoker's own random numbers, since NumPy's may change.

The records of each class, in a random order, are spread evenly from 0 to 1. All classes together
then form one line, which is cut into the parts: so sizes are exact, and each stretch has its share
of every class. A group of records takes one place on the line, as wide as the group is large.
"""

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from stoker import _arguments

Integers: TypeAlias = npt.NDArray[np.int64]

_FRACTION_TOLERANCE = 1e-6
_STEP = np.uint64(0x9E3779B97F4A7C15)
_FOR_ORDER, _FOR_OFFSETS = range(2)


def _mixed(values: npt.NDArray[np.uint64]) -> npt.NDArray[np.uint64]:
    """SplitMix64's output function."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)


def _random(seed: int, purpose: int, count: int) -> npt.NDArray[np.uint64]:
    key = _mixed(_mixed(np.array([seed], np.uint64) + _STEP) + np.uint64(purpose))
    return _mixed(key + np.arange(count, dtype=np.uint64) * _STEP)


def _counts_of_fractions(fractions: list[float], total: int) -> list[int]:
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"sizes must be all fractions from 0 to 1 or all counts, not {fractions}")
    if len(fractions) == 1:
        fractions = [fractions[0], 1 - fractions[0]]
    if abs(sum(fractions) - 1) > _FRACTION_TOLERANCE:
        raise ValueError(f"the fractions must add up to 1, not to {sum(fractions):g}")
    result = [max(round(fraction * total), int(fraction > 0)) for fraction in fractions]
    # What rounding left over goes where it is the least part.
    while excess := sum(result) - total:
        largest = result.index(max(result))
        if excess > 0 and result[largest] == 1:
            raise ValueError(f"{total} records are too few for {sum(result)} parts")
        result[largest] -= 1 if excess > 0 else -1
    return result


def counts(arguments: Sequence[Any], total: int) -> list[int]:
    """The records of each part, from the sizes that Dataset.split was given."""
    sizes = list(arguments[0] if len(arguments) == 1 and np.ndim(arguments[0]) else arguments)
    if not sizes:
        raise TypeError("split needs sizes, as in split(0.9, 0.1)")
    if not all(isinstance(size, numbers.Integral) for size in sizes):
        return _counts_of_fractions([_arguments.real("a size", size) for size in sizes], total)
    result = [_arguments.integer("a size", size, 0, total) for size in sizes]
    if len(result) == 1:
        result.append(total - result[0])
    if sum(result) != total:
        raise ValueError(f"the counts must add up to the {total} records, not to {sum(result)}")
    return result


def codes(name: str, values: Any, total: int) -> Integers:
    """Numbers the distinct values, or distinct rows, in sorted order."""
    array = np.asarray(values)
    if array.shape[:1] != (total,):
        raise ValueError(f"{name} needs {total} values, one for each record, not {array.shape}")
    if array.dtype.kind == "f" and (array != np.round(array)).any():
        raise ValueError(f"{name} needs distinct kinds, not fractions. Bin them with np.digitize")
    try:
        _, inverse = np.unique(array, return_inverse=True, axis=0 if array.ndim > 1 else None)
    except TypeError as error:
        raise TypeError(f"{name} needs values of one type, with none missing") from error
    return np.asarray(inverse, np.int64).reshape(total)


def _rarest_strata(strata: Integers, groups: Integers, group_count: int) -> Integers:
    """A group of several classes counts as its rarest, which most needs to be shared out."""
    by_rarity = np.argsort(np.bincount(strata), kind="stable")
    ranks = np.argsort(by_rarity)
    rarest = np.full(group_count, len(ranks), np.int64)
    np.minimum.at(rarest, groups, ranks[strata])
    return rarest


def _line(widths: Integers, strata: Integers, seed: int) -> Integers:
    """The units in their order on the line."""
    shuffled = np.argsort(_random(seed, _FOR_ORDER, len(widths)), kind="stable")
    widths, strata = widths[shuffled], strata[shuffled]
    by_stratum = np.argsort(strata, kind="stable")
    widths, strata = widths[by_stratum], strata[by_stratum]
    totals = np.bincount(strata, widths)
    before = np.cumsum(widths) - widths - (np.cumsum(totals) - totals)[strata]
    # With one offset for all, the classes of a few records would all end in the same part.
    offsets = (_random(seed, _FOR_OFFSETS, len(totals)) >> np.uint64(11)) * 2.0**-53
    places = np.empty(len(widths))
    places[by_stratum] = np.where(before, (before + offsets[strata] * widths) / totals[strata], 0)
    return shuffled[np.argsort(places, kind="stable")]


def _cut(widths: Integers, sizes: Sequence[int]) -> Integers:
    """The units that each part takes of a line: at least one, and as near its size as can be."""
    if len(widths) < len(sizes):
        raise ValueError(f"there are only {len(widths)} groups, for {len(sizes)} parts")
    middles = np.cumsum(widths) - widths / 2
    ends = [0]
    for part, wanted in enumerate(np.searchsorted(middles, np.cumsum(sizes))):
        parts_after = len(sizes) - part - 1
        ends.append(min(max(int(wanted), ends[-1] + 1), len(widths) - parts_after))
    return np.diff(ends)


def split(
    sizes: Sequence[int], seed: int, strata: Integers | None, groups: Integers | None
) -> list[Integers]:
    """The records of each part, in rising order."""
    total = sum(sizes)
    if total == 0:
        return [np.empty(0, np.int64) for _ in sizes]
    units = np.arange(total, dtype=np.int64) if groups is None else groups
    widths = np.bincount(units)
    if strata is None:
        strata = np.zeros(len(widths), np.int64)
    elif groups is not None:
        strata = _rarest_strata(strata, groups, len(widths))

    line = _line(widths, strata, seed)
    # The line starts with one unit of every class, which the largest part should have.
    parts = sorted((part for part, size in enumerate(sizes) if size), key=lambda part: -sizes[part])
    part_of_unit = np.empty(len(line), np.int32)
    part_of_unit[line] = np.repeat(parts, _cut(widths[line], [sizes[part] for part in parts]))
    part_of_record = part_of_unit[units]
    return [np.flatnonzero(part_of_record == part) for part in range(len(sizes))]
