"""What our classifiers share: preparation, a search in stages, and prediction from plain data."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from die1va_dask.errors import InputError
from die1va_dask.estimators.acquaintance import Acquaintance
from die1va_dask.estimators.blockwise import for_each_block, in_blocks
from die1va_dask.estimators.choices import Rows, Selection, fit_choices
from die1va_dask.estimators.fitting import Reader, fit_now, with_samples
from die1va_dask.estimators.inputs import (
    FLOATS,
    as_frame,
    from_store,
    is_stored,
    only_these,
    provenance,
    store_array,
    training_samples,
)
from die1va_dask.estimators.params import check_params, draw_seed
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.estimators.trusting.calibrating import NO_EVIDENCE, Evidence, Opinions
from die1va_dask.estimators.trusting.rehearsal import rehearse
from die1va_dask.features.catalogue import refuse_lack_of_shapes
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.models.reading.portrait import Portrait
from die1va_dask.models.trust.judge import WITHOUT_TRUST, Trust, most_probable_first
from die1va_dask.models.trust.roster import Roster
from die1va_dask.preparation.gaps import LENIENT_GAPS, GapLimits
from die1va_dask.preparation.steps import prepare
from die1va_dask.preparation.training import ALL_SPECIES, Samples, Training
from die1va_dask.runtime.arrays import read_in_any_order, row_blocks
from die1va_dask.runtime.computing import active_client, scheduling, worker_count
from die1va_dask.runtime.granularity import Granularity, choose_granularity
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.runtime.process import keeping_warning_filters
from die1va_dask.runtime.tasks import task

FeatureSets = dict[Any, list[list[int | str]]]


class Fit(NamedTuple):
    """What the stages of a classifier end in."""

    ensemble: Ensemble
    selection: Any
    """What `select` gave. It counts its `candidates`."""
    dropped: dict[str, int]
    evidence: Evidence = NO_EVIDENCE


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


class StagedEstimator(BaseEstimator):
    """An estimator that is fitted in stages, which Dask runs as one task or as many."""

    def check(self) -> None:
        """Refuse parameters that are wrong whatever the data."""
        check_params(self)

    def is_costly(self) -> bool:
        """Whether single candidates are worth sending to other workers."""
        return False

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        """The order of a fit's time on one core, to choose how finely to split it."""
        return 0.01 + 2e-8 * rows * features

    def granularity(self, shape: tuple[int, int, int], fits: int) -> Granularity:
        """For so many `fits` on data of that many rows, features and classes."""
        return choose_granularity(
            costly=self.is_costly(),
            fits=fits,
            fit_seconds=self.rough_seconds(*shape),
            workers=worker_count(),
        )

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        """Add the stages that choose features, and give the last one's result."""
        return Selection()

    def fit_stages(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        """Add all stages of a fit."""
        return self.select(training, job, stages)


class StagedClassifier(ClassifierMixin, StagedEstimator):
    """Takes raw features, gaps included, and prepares them itself.

    Fitted: `dropped_features_`, how many features preparation left out, by reason.
    """

    class_weight: Any = None
    nested_parameter = ""
    """A parameter whose largest value's selection will do for the smaller ones, in `finish`."""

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

    def fit_stages(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        selection = self.select(training, job, stages)
        return stages.add("assemble", self.finish, training, selection, job)

    def finish(self, training: Training, selection: Any, job: Job) -> Fit:
        ensemble = self.assemble(training, selection, job)
        if not job.final:
            return Fit(ensemble, selection, training.dropped)
        evidence = Evidence(
            self.held_out_opinions(training, selection, ensemble),
            rehearse(training, len(ensemble.scaling.columns), job.seed),
        )
        return Fit(ensemble, selection, training.dropped, evidence)

    def held_out_opinions(
        self, training: Training, selection: Any, ensemble: Ensemble
    ) -> Opinions | None:
        """If its search leaves it any. They make `plausible` sharper."""
        return None

    @keeping_warning_filters
    def fit(self, X: Any, y: Any = None, tree_ids: Any = None, groups: Any = None) -> Self:
        """Prepare the features, choose among them, and learn the species.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            Raw features, with a row for each sample: a scan, a QSM or a table's row. NaN and
            infinite values are gaps. A store brings its own `y`, `tree_ids` and `groups`.
        y : array-like of shape (n_samples,), default=None
            The species. Samples with None, NaN or "" are unlabelled, and are not trained on.
            Only a store needs no `y`.
        tree_ids : array-like of shape (n_samples,), default=None
            Samples with one value are models of one tree, and share an inner fold. Without it,
            each sample is a tree of its own.
        groups : array-like of shape (n_samples,), default=None
            Trees with one value, such as a plot's, share an inner fold too, provided that every
            species is in several groups.

        Returns
        -------
        self
            The fitted classifier.

        Raises
        ------
        InputError
            If a parameter is invalid, fewer than two species are labelled, or the fit needs more
            memory than there is.
        """
        self.check()
        samples, classes = training_samples(self, X, y, tree_ids, groups, prepares=True)
        return self.fit_samples(samples, classes, provenance(X), from_store(X, "tree_id", tree_ids))

    def fit_samples(
        self, samples: Samples, classes: np.ndarray, origin: dict[str, Any], tree_ids: Any
    ) -> Self:
        """Fit on checked samples. `origin` is what `provenance` says of them, and `tree_ids` are
        those from which their tree codes were made, or None."""
        rows, features = samples.X.shape
        seed = draw_seed(getattr(self, "random_state", 0))
        job = Job(tuple(map(str, classes)), seed, final=True)
        with scheduling():
            if not active_client():
                needed = samples.X.nbytes + self.rough_bytes(rows, features)
                refuse_beyond_memory(needed, "this fit", "use fewer trees or features")
            granularity = self.granularity((rows, features, len(classes)), fits=1)

            def attempt(read: Reader) -> Fit:
                training = task("prepare", self.preparation(), read(), np.arange(rows))
                return fit_now(clone(self), training, job, granularity)

            fit = with_samples(samples, attempt)
        self.classes_, self.n_features_in_, self.provenance_ = classes, features, origin
        if samples.names is not None:
            self.feature_names_in_ = samples.names
        self.ensemble_, self.dropped_features_ = fit.ensemble, fit.dropped
        self.n_candidates_ = fit.selection.candidates
        from_files = bool(origin["formats"])
        self._acquaintance = Acquaintance(fit.ensemble, samples, tree_ids, fit.evidence, from_files)
        for of_an_earlier_fit in ("portrait_", "trust_", "roster_"):
            self.__dict__.pop(of_an_earlier_fit, None)
        return self

    # A loaded model is given those of these three that were saved, and lacks the others.

    @cached_property
    def portrait_(self) -> Portrait:
        return self._acquaintance.knowledge().portrait

    @cached_property
    def trust_(self) -> Trust:
        return self._acquaintance.knowledge().trust

    @cached_property
    def roster_(self) -> Roster:
        return self._acquaintance.knowledge().roster

    @property
    def feature_importances_(self) -> np.ndarray:
        """For every input column, its share of what tells the training trees' species apart."""
        importances = np.zeros(self.n_features_in_)
        importances[self.ensemble_.scaling.columns] = self.portrait_.importances
        return importances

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
            return check_array(X.iloc[:, self._used_among(X.columns)], **FLOATS)
        X = validate_data(self, X, reset=False, **FLOATS)
        return read_in_any_order(X, self.ensemble_.scaling.columns)

    def _used_among(self, names: Any) -> np.ndarray:
        used = self.used_features_
        places, missing = pd.Index(names).get_indexer_non_unique(used)
        if len(missing):
            refuse_lack_of_shapes([str(used[place]) for place in missing], "X")
            raise InputError(f"the model needs the feature {used[missing[0]]!r}, which X lacks")
        if len(places) > len(used):
            raise InputError("X has several columns of one name")
        return places

    def used_blocks(self, X: Any) -> Iterable[np.ndarray]:
        """`used_values`, a block of rows at a time. A store is never read whole."""
        check_is_fitted(self)
        array = store_array(X)
        if array is not None and is_stored(array) and hasattr(self, "feature_names_in_"):
            return row_blocks(array.data, self._used_among(array["feature"].values))
        return in_blocks(self.used_values(X))

    @keeping_warning_filters
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each sample's probability of each species.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            Raw features, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`, and each row sums to 1.
        """
        blocks = self.used_blocks(X)
        return np.concatenate(for_each_block(lambda raw: self.ensemble_.judge(raw)[0], blocks))

    def predict(self, X: Any) -> np.ndarray:
        """Name each sample with its most probable species.

        A tree of a species that was not in training gets one of the known names: see `typicality`.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            Raw features, gaps included. If the columns have names, and had them in `fit`, they
            are matched by name and only `used_features_` need be there. Otherwise give all the
            columns, in the order of `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            A name for each row. The models of one tree are not pooled.

        Raises
        ------
        InputError
            If `X` has named columns, and lacks one that the model reads.
        """
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    @keeping_warning_filters
    def typicality(self, X: Any) -> np.ndarray:
        """Say how like the training trees each sample is.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            Raw features, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The share of held-out trees of known species that are at least as strange, so low is
            strange. It is 0 for a row with too little structure to judge, or with a column
            grossly out of proportion, and NaN from a model that an earlier release saved.
        """
        blocks = self.used_blocks(X)
        if not hasattr(self, "trust_"):
            warnings.warn(WITHOUT_TRUST, stacklevel=3)
            return np.full(sum(map(len, blocks)), np.nan)
        findings = for_each_block(self.trust_.examine, blocks)
        return np.concatenate([each.typicality for each in findings])

    @keeping_warning_filters
    def plausible(self, X: Any) -> list[list[Any]]:
        """List the species that cannot be ruled out for each sample.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            Raw features, as for `predict`.

        Returns
        -------
        list of list
            For each row, one or more species, the most probable first.

        Raises
        ------
        InputError
            If an earlier release saved the model.
        """
        blocks = self.used_blocks(X)
        if not hasattr(self, "trust_"):
            raise InputError(WITHOUT_TRUST)

        def codes_of(raw: np.ndarray) -> list[np.ndarray]:
            probabilities, findings = self.ensemble_.judge(raw)[0], self.trust_.examine(raw)
            mask = self.trust_.plausible(probabilities, findings.resemblance, findings.unjudged)
            return most_probable_first(mask, probabilities)

        found = for_each_block(codes_of, blocks)
        return [self.classes_[codes].tolist() for block in found for codes in block]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
