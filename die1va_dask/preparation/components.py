"""Principal axes through the smaller of the two Gram matrices."""

import numpy as np

_NOTHING = 1e-10


def leading_axes(centred: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The fewest axes (as columns) that hold `share` of the variance, and their sums of squares.

    Axes without variance are never among them.
    """
    wide = centred.shape[1] > len(centred)
    sizes, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    sizes, vectors = sizes[::-1], vectors[:, ::-1]
    real = np.count_nonzero(sizes > _NOTHING * sizes[0])
    count = min(real, int(np.searchsorted(sizes[:real].cumsum(), share * sizes[:real].sum())) + 1)
    sizes, vectors = sizes[:count], vectors[:, :count]
    return (centred.T @ (vectors / np.sqrt(sizes)) if wide else vectors.copy()), sizes
