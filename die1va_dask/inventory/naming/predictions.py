"""What naming gives, and its score against the labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from die1va_dask.analysis.metrics import Estimate, Scores, estimate, score
from die1va_dask.inventory.naming.field_names import as_spelled


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame
    """One row per tree."""
    classes: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray
    """The species that the data gave; empty where it gave none."""
    first_models: np.ndarray
    trained_on: np.ndarray
    """For each tree, whether the model was fitted on it."""
    warnings: list[str]
    """Whole sentences about the batch."""
    doubts_all: bool
    """Whether the new trees are strange as a whole."""

    @property
    def testable(self) -> np.ndarray:
        """A mask of the trees that have a label and are new to the model."""
        return (self.labels != "") & ~self.trained_on

    def scored(self) -> tuple[np.ndarray, Scores, Estimate, Estimate]:
        """Of `testable` trees: all species (unseen ones last), the scores, and both accuracies.

        The log loss covers only the trees of species that the model knows.
        """
        known = self.testable
        given = as_spelled(self.labels[known], self.classes)
        species = pd.Index([*self.classes, *sorted(set(given) - set(self.classes))])
        labels = species.get_indexer(given)
        padding = (0, 0), (0, len(species) - len(self.classes))
        scores = score(np.pad(self.probabilities[known], padding), labels)
        # An unseen species has no probability, so its loss would only be the arbitrary floor.
        seen = labels < len(self.classes)
        loss = score(self.probabilities[known][seen], labels[seen]).log_loss
        scores = scores._replace(log_loss=loss)
        units = [np.arange(len(labels))]
        overall, balanced = (estimate(scores.right[None], by, units) for by in (0 * labels, labels))
        return species.to_numpy(), scores, overall, balanced
