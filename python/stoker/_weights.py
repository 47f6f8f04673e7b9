"""The weights that a loader draws its samples by."""

import numpy as np
import numpy.typing as npt

from stoker._dataset import Dataset


def _balanced(dataset: Dataset) -> npt.NDArray[np.float64]:
    kind = dataset.fields["label"].kind if "label" in dataset.fields else None
    if kind not in ("class", "integer"):
        raise ValueError(
            'weights="balanced" needs one class or integer for each record, in the field "label". '
            "For other labels, give an array of weights"
        )
    labels, inverse, counts = np.unique(dataset.targets, return_inverse=True, return_counts=True)
    shares: npt.NDArray[np.float64] = 1 / counts
    if kind == "class":
        shares[labels < 0] = 0
    if not shares.any():
        raise ValueError('weights="balanced" needs classes, but no record has one')
    return shares[inverse]


def for_records(weights: object, dataset: Dataset) -> npt.NDArray[np.float64]:
    """Gives an array of the loader's own."""
    if isinstance(weights, str) and weights == "balanced":
        return _balanced(dataset)
    array = np.asarray(weights)
    if array.dtype.kind not in "biuf":
        raise TypeError(f'weights must be "balanced" or an array of numbers, not {weights!r}')
    if array.shape != (len(dataset),):
        raise ValueError(
            f"weights needs one number for each of the {len(dataset)} records, not {array.shape}. "
            "For a weight to each class, give class_weights[dataset.targets]"
        )
    return array.astype(np.float64)
