"""From the records of single fits to the results cube."""

from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.checks import Finding
from die1va_dask.analysis.contributions import (
    Measured,
    group_traits,
    mean_contributions,
    trait_contributions,
)
from die1va_dask.analysis.metrics import Scores, estimate, known_mean, pool, score
from die1va_dask.analysis.traits import Behaviour, features_to_show, selection_arrays, voter_arrays
from die1va_dask.preparation.training import DROP_REASONS
from die1va_dask.store.features import OF_CLOUDS
from die1va_dask.store.results import RESULTS_CUBE
from die1va_dask.study.columns import text_column
from die1va_dask.study.findings import data_findings, size_findings
from die1va_dask.study.names import ALL_ROWS, shown
from die1va_dask.study.records import FitRecord
from die1va_dask.study.study import Study

_PACKAGES = ("die1va-dask", "dask", "numpy", "numba", "scikit-learn")
_SIZE_CLASSES = ("smallest quarter", "second quarter", "third quarter", "largest quarter")
_PER_REPEAT = (
    "accuracy",
    "balanced_accuracy",
    "worst_recall",
    "log_loss",
    "producer_accuracy",
    "ppv",
)


class Gathered:
    """The finished fits of a study. The last place along the fold axis is the fit on all rows."""

    def __init__(self, study: Study) -> None:
        self._study = study
        rows, _, classes = study.shape
        shape = len(study.methods), study.design.repeats
        self.done = np.zeros((*shape, study.folds + 1), bool)
        self._probability = np.full((*shape, rows, classes), np.nan)
        self._flagged = np.zeros((*shape, rows), bool)
        self._apparent, self._seconds = np.full(shape, np.nan), np.zeros(shape)
        self._candidates = np.zeros(shape, int)
        self._voters: dict[tuple[int, int, int], tuple[np.ndarray, np.ndarray]] = {}
        self._contributions: Measured = {}
        self._dropped: dict[int, dict[str, int]] = {}
        self._folds: dict[int, np.ndarray] = {}

    def fold_of(self, repeat: int) -> np.ndarray:
        if repeat not in self._folds:
            self._folds[repeat] = self._study.fold_of(repeat).astype(np.int32)
        return self._folds[repeat]

    def add(self, method: int, repeat: int, fold: int, record: FitRecord) -> None:
        self.done[method, repeat, fold] = True
        if len(record.voters):
            self._voters[method, repeat, fold] = record.voters, record.features.astype(np.int32)
        if fold == ALL_ROWS:
            self._apparent[method, repeat] = record.apparent
            if len(record.dropped):
                counts = dict(zip(DROP_REASONS, record.dropped.tolist(), strict=True))
                self._dropped[method] = counts
            return
        if len(record.columns):
            self._contributions[method, repeat, fold] = record.columns, record.contributions
        held = self.fold_of(repeat) == fold
        self._probability[method, repeat, held] = record.probabilities
        self._flagged[method, repeat, held] = record.flagged
        self._seconds[method, repeat] += record.seconds
        self._candidates[method, repeat] += record.candidates

    def forget(self, method: int) -> None:
        """A method that failed has no figures, since its folds so far hold only some trees."""
        self.done[method] = self._flagged[method] = False
        self._probability[method] = self._apparent[method] = np.nan
        self._seconds[method] = self._candidates[method] = 0
        self._voters = {key: fit for key, fit in self._voters.items() if key[0] != method}
        self._contributions = {k: v for k, v in self._contributions.items() if k[0] != method}

    def cube(self, errors: dict[str, str]) -> xr.Dataset:
        study, cohort = self._study, self._study.cohort
        data, names = cohort.dataset, [method.name for method in study.methods]
        whole = np.asarray(self.done[..., :ALL_ROWS].all(axis=2))
        named = np.where(np.isnan(self._probability[..., 0]), -1, self._probability.argmax(axis=-1))
        seconds = np.where(whole, self._seconds, np.nan)
        voters = voter_arrays(self._voters)
        arrays = {
            **dict.fromkeys(("method", "other"), names),
            **dict.fromkeys(("species", "predicted"), cohort.classes),
            **{key: data[key].values for key in ("sample", "tree_id", "group", "source", "model")},
            **{key: data[key].values for key in OF_CLOUDS if key in data},
            "true_species": data["species"].values,
            "feature": data["feature"].values,
            "feature_family": data["family"].values,
            "repeat": np.arange(study.design.repeats),
            "bound": ["low", "high"],
            "fold": np.stack([self.fold_of(repeat) for repeat in range(study.design.repeats)]),
            "status": [
                "failed" if name in errors else "complete" if done.all() else "partial"
                for name, done in zip(names, self.done, strict=True)
            ],
            "error": [errors.get(name, "") for name in names],
            "prediction": np.append(cohort.classes, "")[named],
            "probability": self._probability,
            "many_undefined": self._flagged,
            "apparent_accuracy": self._apparent,
            "seconds": seconds,
            "mean_seconds": known_mean(seconds),
            "candidates": self._candidates,
            "training_trees": study.training_trees,
            **self._scores(whole),
            **voters,
            **self._traits(voters),
        }
        cube = RESULTS_CUBE.build(arrays, self._attributes()).assign_coords(_swept(study))
        findings = [*self._findings, *size_findings(cube)]
        return cube.assign_attrs(
            findings=[asdict(each) | {"statistic": float(each.statistic)} for each in findings],
            warnings=list(map(str, findings)),
        )

    def _scores(self, whole: np.ndarray) -> dict[str, Any]:
        samples, first = self._study.cohort.samples, self._study.cohort.first_models
        labels = samples.labels[first]
        scores = [[score(pool(p, samples.trees), labels) for p in own] for own in self._probability]
        arrays = {
            name: np.array([[getattr(each, name) for each in own] for own in scores])
            for name in Scores._fields
        }
        for name in _PER_REPEAT:
            arrays[name][~whole] = np.nan
        right = known_mean(arrays.pop("right"), axis=1)
        units = [np.arange(len(first))]
        if samples.groups.max() >= 0:
            units.append(self._study.cohort.units[first])
        for name, strata in (("accuracy", 0 * labels), ("balanced_accuracy", labels)):
            keys = (
                f"mean_{name}",
                f"{name}_interval",
                f"{name}_difference",
                f"{name}_difference_interval",
            )
            arrays |= zip(keys, estimate(right, strata, units), strict=True)
            arrays[f"{name}_sd"] = pd.DataFrame(arrays[name]).std(axis=1).to_numpy()
        return arrays | _breakdown(self._study, right, labels)

    def _traits(self, voters: dict[str, Any]) -> dict[str, Any]:
        cohort, methods = self._study.cohort, len(self._study.methods)
        family, usable = cohort.dataset["family"].values, cohort.samples.usable
        selection = selection_arrays(voters, methods, len(cohort.classes), family, usable)
        traits = features_to_show(selection["voter_share"])
        by_method = np.asarray(selection["selection_frequency"].any(axis=1))
        chosen, names = np.asarray(by_method.any(axis=0)), cohort.dataset["feature"].values
        contribution = mean_contributions(self._contributions, selection["voter_share"].shape)
        trait_of = group_traits(
            contribution, by_method, lambda features: self._behaviour.near_copies(features, names)
        )
        for own, grouping in zip(contribution, trait_of, strict=True):
            traits = np.union1d(traits, features_to_show(trait_contributions(own, grouping)))
        return {
            **selection,
            "contribution": contribution,
            "trait_of": trait_of,
            "trait": names[traits],
            "trait_values": self._behaviour.values(traits),
            **self._behaviour.rank_statistics(chosen),
        }

    @cached_property
    def _behaviour(self) -> Behaviour:
        cohort = self._study.cohort
        samples, first = cohort.samples, cohort.first_models
        return Behaviour(samples.X, first, samples.labels[first], cohort.size[first])

    @cached_property
    def _findings(self) -> list[Finding]:
        return data_findings(self._study.cohort)

    def _attributes(self) -> dict[str, Any]:
        study, cohort = self._study, self._study.cohort
        counts = np.bincount(cohort.samples.labels[cohort.first_models])
        source = cohort.dataset.attrs
        return {
            "settings": {
                **study.design.model_dump(mode="json"),
                **cohort.options.model_dump(mode="json"),
                "folds": study.folds,
                "size": cohort.sizes.columns.tolist(),
            },
            "methods": {method.name: method.settings for method in study.methods},
            "swept": list(_swept(study)),
            "seed": study.design.seed,
            "versions": {package: version(package) for package in _PACKAGES},
            "input_digest": study.data_digest,
            "origin": source["origin"],
            "tree_field": source.get("tree_field", ""),
            "simulated": all("simulated" in name.casefold() for name in cohort.classes),
            "notes": list(source.get("notes", [])),
            "failures": list(source.get("failures", [])),
            "left_out": cohort.left_out,
            "dropped_features": {
                study.methods[m].name: self._dropped[m] for m in sorted(self._dropped)
            },
            "trees": int(counts.sum()),
            "commonest_species": cohort.classes[counts.argmax()],
            "commonest_share": float(counts.max() / counts.sum()),
            "fits": study.fits,
            "fits_done": int(self.done.sum()),
        }


def _swept(study: Study) -> dict[str, Any]:
    """A coordinate along `method` for each swept parameter: NaN or empty where it is not set."""
    coordinates = {}
    for key in dict.fromkeys(key for method in study.methods for key in method.swept):
        values = [method.swept.get(key, np.nan) for method in study.methods]
        if not all(type(value) in (int, float) for value in values):
            values = [shown(method.swept.get(key, "")) for method in study.methods]
        taken = any(variable.name == key for variable in RESULTS_CUBE.variables)
        dtype = object if isinstance(values[0], str) else None
        coordinates[f"{key}_parameter" if taken else key] = ("method", np.array(values, dtype))
    return coordinates


def _breakdown(study: Study, right: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Accuracy by size class and by each column of `by`."""
    cohort, first = study.cohort, study.cohort.first_models
    strata = []
    size = pd.Series(cohort.size[first]).rank(pct=True).to_numpy()
    for quarter, name in enumerate(_SIZE_CLASSES):
        strata.append(("size", name, np.ceil(size * 4) == quarter + 1))
    for column in study.design.by:
        values = text_column(cohort.dataset, column, "by")[first]
        strata += [(column, value, values == value) for value in np.unique(values)]
    strata = [stratum for stratum in strata if stratum[2].any()]
    accuracy = np.array([known_mean(right[:, rows]) for *_, rows in strata])
    return {
        "stratum_column": [column for column, _, _ in strata],
        "stratum_value": [value for _, value, _ in strata],
        "stratum_trees": np.array([rows.sum() for *_, rows in strata], int),
        "stratum_commonest": np.array([np.bincount(labels[r]).max() / r.sum() for *_, r in strata]),
        "stratum_accuracy": accuracy.reshape(len(strata), len(right)).T,
    }
