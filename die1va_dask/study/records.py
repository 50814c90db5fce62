"""What workers do for one method on one outer fold, and the record that comes back."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from die1va_dask.analysis.metrics import pool
from die1va_dask.estimators.base import Fit, StagedClassifier
from die1va_dask.estimators.grouping import keep_trees_whole
from die1va_dask.estimators.searching import Job
from die1va_dask.models.ensemble import Ensemble, Majority
from die1va_dask.models.reading.effects import contributions
from die1va_dask.preparation.folds import inner_folds, thinned
from die1va_dask.preparation.scaling import many_undefined
from die1va_dask.preparation.training import DROP_REASONS, Samples, Training
from die1va_dask.scoring.foreign import seeded
from die1va_dask.scoring.scorer import hard_votes
from die1va_dask.store.encoding import Encoder, decode

_APPARENT_FOLDS = 10
_CONTRIBUTING_ROWS = 400


@dataclass
class FitRecord:
    probabilities: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    """Held-out rows by species."""
    flagged: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    apparent: float = np.nan
    voters: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    """Each searched voter's species, size and loss."""
    features: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    candidates: int = 0
    seconds: float = 0.0
    dropped: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """How many features preparation left out, for each of `DROP_REASONS`."""
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    contributions: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    """Species by the `columns` that the model reads, on held-out rows."""
    model_structure: str = ""
    model_floats: np.ndarray = field(default_factory=lambda: np.zeros(0))
    model_integers: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The fold's model, as it would be saved, if the study keeps it."""

    def keep(self, ensemble: Ensemble) -> None:
        writer = Encoder()
        self.model_structure = json.dumps(writer.encode(ensemble))
        self.model_floats = np.concatenate(writer.pools["floats"])
        self.model_integers = np.concatenate(writer.pools["integers"])

    def kept_model(self) -> Ensemble:
        pools = {"floats": self.model_floats, "integers": self.model_integers}
        return decode(json.loads(self.model_structure), pools)


def vote(
    estimator: StagedClassifier,
    samples: Samples,
    training: Training,
    fit: Fit,
    held: np.ndarray,
    job: Job,
) -> FitRecord:
    """Name the `held` rows or, if there are none, measure the apparent accuracy."""
    ensemble, selection = fit.ensemble, fit.selection
    searched = [voter for voter in ensemble.voters if voter.searched]
    record = FitRecord(candidates=selection.candidates)
    record.dropped = np.array([fit.dropped[reason] for reason in DROP_REASONS])
    if searched:
        record.voters = np.array([(v.species, len(v.features), v.loss) for v in searched])
        record.features = ensemble.scaling.columns[np.concatenate([v.features for v in searched])]
    if held.any():
        record.probabilities = _judge(ensemble, samples, held)
        record.flagged = many_undefined(samples.X[np.ix_(held, training.defined)])
        if searched:
            record.columns = ensemble.scaling.columns
            record.contributions = _contributions(ensemble, samples, held, job.seed)
        if job.keeps_model:
            record.keep(ensemble)
        return record
    rows = training.rows
    if estimator.refits_for_apparent():
        folds = inner_folds(training.labels, training.units, _APPARENT_FOLDS, job.seed)
        probabilities = np.empty((len(rows), training.classes))
        for fold in np.unique(folds):
            refitted = estimator.assemble(training, selection, job, folds != fold)
            probabilities[folds == fold] = _judge(refitted, samples, rows[folds == fold])
    else:
        probabilities = _judge(ensemble, samples, rows)
    record.apparent = np.mean(named_rightly(samples, rows, probabilities))
    return record


def _judge(ensemble: Ensemble, samples: Samples, rows: np.ndarray) -> np.ndarray:
    return ensemble.judge(samples.X[np.ix_(rows, ensemble.scaling.columns)])[0]


def _contributions(ensemble: Ensemble, samples: Samples, held: np.ndarray, seed: int) -> np.ndarray:
    rows = np.flatnonzero(held & (samples.labels < ensemble.classes))
    rows = rows[thinned(samples.labels[rows], _CONTRIBUTING_ROWS, np.random.default_rng(seed))]
    raw = samples.X[np.ix_(rows, ensemble.scaling.columns)]
    return contributions(ensemble, raw, samples.labels[rows]).astype(np.float32)


def named_rightly(samples: Samples, rows: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each tree among `rows`, whether its pooled models give its species."""
    _, first, trees = np.unique(samples.trees[rows], return_index=True, return_inverse=True)
    return pool(probabilities, trees).argmax(axis=1) == samples.labels[rows][first]


def fit_foreign(
    estimator: Any, samples: Samples, classes: np.ndarray, held: np.ndarray, seed: int
) -> FitRecord:
    """Any other estimator gets the raw training rows, in one task."""

    def table(rows: np.ndarray) -> pd.DataFrame:
        columns = np.flatnonzero(samples.usable)
        return pd.DataFrame(samples.X[np.ix_(rows, columns)], columns=samples.names[columns])  # type: ignore[index]

    model, labels = seeded(estimator, seed), samples.labels[~held]
    extras = keep_trees_whole(model, labels, samples.trees[~held], samples.groups[~held], seed)
    model.fit(table(~held), classes[labels], **extras)
    rows = held if held.any() else ~held
    positions = pd.Index(classes).get_indexer
    votes = hard_votes(model.predict(test := table(rows))[:, None] == classes)
    probabilities = votes.copy()
    if hasattr(model, "predict_proba"):
        probabilities[:, positions(model.classes_)] = model.predict_proba(test)
    probabilities = Majority(0.0).probabilities(votes, probabilities[None])
    if held.any():
        return FitRecord(probabilities, many_undefined(test.to_numpy()))
    return FitRecord(apparent=np.mean(named_rightly(samples, rows, probabilities)))
