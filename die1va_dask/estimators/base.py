"""What our classifiers share: preparation, a search in stages, and prediction from plain data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from die1va_dask.errors import InputError
from die1va_dask.estimators.inputs import FLOATS, as_frame, only_these, provenance, training_samples
from die1va_dask.estimators.params import check_params, draw_seed
from die1va_dask.models.ensemble import Ensemble, Rows, Selection, fit_choices
from die1va_dask.preparation.gaps import LENIENT_GAPS, GapLimits
from die1va_dask.preparation.steps import prepare
from die1va_dask.preparation.training import ALL_SPECIES, Samples, Training
from die1va_dask.runtime.granularity import Split, choose_split
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.runtime.plan import Call, Plan
from die1va_dask.runtime.runner import Runner
from die1va_dask.runtime.warning_filters import keeping_warning_filters

FeatureSets = dict[Any, list[list[int | str]]]


@dataclass(frozen=True)
class Job:
    """What the client knows of one fit. The data stay with the workers."""

    classes: tuple[str, ...]
    seed: int
    split: Split
    prepared: bool = False
    """Whether a selector runs as part of a classifier."""


@dataclass(frozen=True)
class Preparation:
    """How a method wants its data. Methods that want the same share it."""

    normal: bool = False
    columns: tuple[int | str, ...] | None = None
    """The only columns that it may use."""
    gaps: GapLimits = LENIENT_GAPS

    def __call__(self, samples: Samples, rows: np.ndarray) -> Training:
        if self.columns is None:
            return prepare(samples, rows, self.normal, self.gaps)
        training = prepare(only_these(samples, self.columns), rows, self.normal, self.gaps)
        # The other columns were never on offer, so they do not count as dropped.
        return replace(training, dropped=training.dropped | {"excluded or redundant": 0})


class Planned(BaseEstimator):
    """An estimator whose search is a plan, which Dask runs as one task or as many."""

    def check(self) -> None:
        """Refuse parameters that are wrong whatever the data."""
        check_params(self)

    def is_costly(self) -> bool:
        """Whether single candidates are worth sending to other workers."""
        return False

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        """The order of a fit's time on one core, to choose how finely to split it."""
        return 0.01 + 2e-8 * rows * features

    def split(self, shape: tuple[int, int, int], fits: int, workers: int) -> Split:
        seconds = self.rough_seconds(*shape)
        return choose_split(
            costly=self.is_costly(), fits=fits, fit_seconds=seconds, workers=workers
        )

    def select(self, training: Any, job: Job) -> Plan[Any]:
        """The search. `training` may be a handle, to be passed on in calls and never read."""
        yield []
        return Selection()

    def _search(
        self, runner: Runner, training: Training, classes: np.ndarray, seed: int
    ) -> tuple[Any, Job]:
        shape = len(training.labels), len(training.matrix), len(classes)
        job = Job(tuple(map(str, classes)), seed, self.split(shape, 1, runner.workers))
        args = (runner.share(training), job)
        return runner.run(Call("fit", self.select, args, expand=job.split.searches)), job


class PlannedClassifier(ClassifierMixin, Planned):
    """Takes raw features, gaps included, and prepares them itself.

    Fitted: `dropped_features_`, how many features preparation left out, by reason.
    """

    class_weight: Any = None

    def preparation(self) -> Preparation:
        return Preparation()

    def rough_bytes(self, rows: int, features: int) -> float:
        """The most memory that one fit takes beside the raw data."""
        return 10.0 * rows * features

    def refits_for_apparent(self) -> bool:
        """Whether its apparent accuracy is cross-validated, as the thesis did, on fixed sets."""
        return True

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        """Fit the voters on `rows` of the training matrix."""
        return fit_choices(training, selection.choices, self.class_weight == "balanced", rows)

    def assemble(
        self, training: Training, selection: Any, job: Job, rows: Rows = slice(None)
    ) -> Ensemble:
        ensemble = self.build(training, selection, job.seed, rows)
        if not isinstance(self.class_weight, dict):
            return ensemble
        classes = [name.removesuffix(".0") for name in job.classes]
        weights = {str(key).removesuffix(".0"): value for key, value in self.class_weight.items()}
        for label in weights.keys() - classes:
            raise InputError(f"class_weight: there is no class {label!r}")
        return replace(ensemble, priorities=np.array([weights.get(c, 1.0) for c in classes]))

    @keeping_warning_filters
    def fit(self, X: Any, y: Any = None, tree_ids: Any = None, groups: Any = None) -> Self:
        """Samples with one `tree_ids` value are models of one tree, and share an inner fold."""
        self.check()
        samples, self.classes_ = training_samples(self, X, y, tree_ids, groups, gaps=True)
        needed = samples.X.nbytes + self.rough_bytes(*samples.X.shape)
        refuse_beyond_memory(needed, "this fit", "use fewer trees or features")
        seed = draw_seed(getattr(self, "random_state", 0))
        with Runner() as runner:
            training = self.preparation()(samples, np.arange(len(samples.labels)))
            selection, job = self._search(runner, training, self.classes_, seed)
            self.ensemble_ = self.assemble(training, selection, job)
        self.n_candidates_, self.provenance_ = selection.candidates, provenance(X)
        self.dropped_features_ = training.dropped
        return self

    @property
    def used_features_(self) -> list[int | str]:
        """The columns that prediction reads: names if the training data had any, else positions."""
        columns = self.ensemble_.scaling.columns
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_))[columns].tolist()

    @property
    def feature_sets_(self) -> FeatureSets:
        """For each class, the features of each voter that speaks for it."""
        used = self.used_features_
        return {
            label: [
                [used[place] for place in voter.features]
                for voter in self.ensemble_.voters
                if voter.species in (code, ALL_SPECIES)
            ]
            for code, label in enumerate(self.classes_.tolist())
        }

    @keeping_warning_filters
    def used_values(self, X: Any) -> np.ndarray:
        """The columns that prediction reads. Named columns are found by name, in any order."""
        check_is_fitted(self)
        X = as_frame(X)
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns") and hasattr(X, "loc"):
            used = self.used_features_
            if missing := [name for name in used if name not in X.columns]:
                raise InputError(f"the model needs the feature {missing[0]!r}, which X lacks")
            if (named := X[used]).shape[1] > len(used):
                raise InputError("X has several columns of one name")
            return check_array(named, **FLOATS)
        return validate_data(self, X, reset=False, **FLOATS)[:, self.ensemble_.scaling.columns]

    @keeping_warning_filters
    def predict_proba(self, X: Any) -> np.ndarray:
        values = self.used_values(X)
        return self.ensemble_.judge(values)[0]

    def predict(self, X: Any) -> np.ndarray:
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
