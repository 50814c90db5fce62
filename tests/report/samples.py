"""Small labelled tables, and cubes of runs that were cut short."""

import json

import numpy as np
import pandas as pd
import pytest

from die1va_dask import evaluate
from die1va_dask.runtime.events import listening
from die1va_dask.store.results import open_results

AWKWARD_NAMES = ["$$x^2$$", "<script>alert(1)</script>", "=1+1", "</script><img src=x>"]


def labelled_table(species, trees=12, apart=1.5):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(species)), trees)
    values = rng.normal(size=(len(labels), 6)) + apart * rng.normal(size=(len(species), 6))[labels]
    columns = ["height", "girth", "<b>lean</b>", "crown", "taper", "forks"]
    return pd.DataFrame(values, columns=columns), np.array(species)[labels]


def write_old_log(path, **started):
    """Of a run that began long ago, and has not been heard of since."""
    events = {"event": "Started", **started}, {"event": "Planned", "stage": "fit", "total": 8}
    path.write_text("".join(json.dumps(each | {"time": 1000}) + "\n" for each in events))


def interrupted_cube(folder, at):
    """What Ctrl-C at the first event of the kind `at` leaves."""

    def interrupt(event):
        if isinstance(event, at):
            raise KeyboardInterrupt

    X, y = labelled_table(["ash", "oak"])
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        evaluate(X, y, ["filter"], folds=3, repeats=2, output=folder)
    return open_results(folder)
