"""Scoring a model's names against labels."""

import numpy as np
import pandas as pd

from die1va_dask.inventory.naming import Predictions


def test_a_label_takes_another_case_only_if_the_model_lacks_its_own():
    classes = np.array(["AB", "Ab", "oak"], object)
    labels = np.array(["AB", "Ab", "OAK"], object)
    predictions = Predictions(
        pd.DataFrame(), classes, np.eye(3), labels, np.arange(3), np.zeros(3, bool), [], False
    )
    species, scores, *_ = predictions.scored()
    assert species.tolist() == classes.tolist()
    assert scores.confusion.tolist() == np.eye(3).tolist()
