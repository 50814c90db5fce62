"""Principal axes through the smaller of the two Gram matrices."""

from typing import NamedTuple

import numpy as np

_NOTHING = 1e-10


class Spectrum(NamedTuple):
    """Of a centred matrix. It has no component without variance."""

    centred: np.ndarray
    squares: np.ndarray
    """The sum of squares along each axis, the greatest first."""
    vectors: np.ndarray
    """Those of the smaller Gram matrix, as columns."""

    @classmethod
    def of(cls, centred: np.ndarray) -> "Spectrum":
        gram = centred @ centred.T if _is_wide(centred) else centred.T @ centred
        squares, vectors = np.linalg.eigh(gram)
        squares, vectors = squares[::-1], vectors[:, ::-1]
        real = np.count_nonzero(squares > _NOTHING * squares[0])
        return cls(centred, squares[:real], vectors[:, :real])

    def leading(self, share: float) -> "Spectrum":
        """The fewest components that hold `share` of the variance."""
        count = int(np.searchsorted(self.squares.cumsum(), share * self.squares.sum())) + 1
        return Spectrum(self.centred, self.squares[:count], self.vectors[:, :count])

    def axes(self) -> np.ndarray:
        """Features by components."""
        if _is_wide(self.centred):
            return self.centred.T @ (self.vectors / np.sqrt(self.squares))
        return self.vectors.copy()

    def scores(self) -> np.ndarray:
        """Rows by components."""
        if _is_wide(self.centred):
            return self.vectors * np.sqrt(self.squares)
        return self.centred @ self.axes()


def _is_wide(matrix: np.ndarray) -> bool:
    return matrix.shape[1] > len(matrix)
