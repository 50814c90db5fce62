"""DIE1VA: small feature sets for each species, chosen by filter and wrapper, that vote."""

import warnings
from dataclasses import replace
from typing import Any, Literal, Self

from die1va_dask.errors import InputError
from die1va_dask.estimators.bagged.assembly import assemble
from die1va_dask.estimators.bagged.bags import BaggedSearch
from die1va_dask.estimators.base import Preparation, StagedClassifier
from die1va_dask.estimators.choices import Rows
from die1va_dask.estimators.members import members_of, single_member
from die1va_dask.estimators.params import ClassWeights, Count, Folds, Metric, Positive, Seed, Share
from die1va_dask.estimators.published import PublishedSearch
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.estimators.trusting.calibrating import Opinions
from die1va_dask.estimators.trusting.out_of_bag import out_of_bag
from die1va_dask.filters.ranking import RankerName
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.preparation.gaps import PUBLISHED_GAPS
from die1va_dask.preparation.training import ALL_SPECIES, Training

_BAGGED_SETS = 60
_MANY_SPECIES = 10  # with more, half as many voters each still give the joint fits enough features
_PUBLISHED_SETS = 3
_SEARCH_PARAMS = ("n_blocks", "block_size", "n_leaders", "min_gain", "n_candidates", "patience")
_MEMBER_PARAMS = ("scaling", "n_neighbors", "metric", "C", "classifier_params")


class DIE1VAClassifier(StagedClassifier):
    """Tell each species from the rest with `n_sets` voters of at most `max_features` features.

    By default 60 voters per species (30 beyond ten species) each search their own trees and their
    own pool of features, and the trees that they left out weigh and calibrate the vote. It uses the
    features' names, if they have any, to prefer good families and reliable features.

    Naming a `classifier` ("knn", "svm", "lda", "knn+svm", or any scikit-learn classifier) runs the
    thesis's search with that member and 3 voters; `published()` is the thesis's method exactly. The
    parameters from `scaling` on, but for `cv` and `random_state`, belong to that search.

    It takes raw features, gaps included. Fitted: `feature_sets_`, `used_features_`, `classes_`,
    `dropped_features_`.
    """

    def __init__(
        self,
        *,
        n_sets: Count | None = None,
        max_features: Count = 20,
        ranker: RankerName = "fisher",
        classifier: Any = None,
        class_weight: ClassWeights = None,
        scaling: Literal["normal", "unit"] = "normal",
        n_blocks: Count = 5,
        block_size: Count = 30,
        n_leaders: Count = 3,
        min_gain: Share = 0.01,
        n_candidates: Count = 3,
        patience: Count = 1000,
        cv: Folds = 10,
        n_neighbors: Count = 1,
        metric: Metric = "euclidean",
        C: Positive = 1.0,
        classifier_params: dict[str, Any] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_sets = n_sets
        self.max_features = max_features
        self.ranker = ranker
        self.classifier = classifier
        self.class_weight = class_weight
        self.scaling = scaling
        self.n_blocks = n_blocks
        self.block_size = block_size
        self.n_leaders = n_leaders
        self.min_gain = min_gain
        self.n_candidates = n_candidates
        self.patience = patience
        self.cv = cv
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.C = C
        self.classifier_params = classifier_params
        self.random_state = random_state

    @classmethod
    def published(cls, **params: Any) -> Self:
        """The method of Hartikainen (2020), with any parameters changed."""
        return cls(**{"classifier": "knn", "scaling": "unit", "n_sets": _PUBLISHED_SETS, **params})

    def check(self) -> None:
        super().check()
        if self.classifier is None:
            defaults = DIE1VAClassifier()
            for name in (*_SEARCH_PARAMS, *_MEMBER_PARAMS):
                if getattr(self, name) != getattr(defaults, name):
                    message = (
                        f"{name} has no effect unless a classifier is named, as in published()"
                    )
                    warnings.warn(message, stacklevel=3)
            return
        per_member = -(-self._search_with(0).n_sets // len(members_of(self)))
        if per_member > self.n_blocks:
            raise InputError(f"n_blocks = {self.n_blocks}: n_sets needs at least {per_member}")

    def is_costly(self) -> bool:
        return self.classifier is not None and any(member.costly for member in members_of(self))

    def refits_for_apparent(self) -> bool:
        return self.classifier is not None

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        if self.classifier is None:
            per_voter = 2e-3 + 6e-6 * rows
            return classes * (self._bagged_sets(classes) * per_voter + 1.5e-8 * rows * features)
        return classes * self._search_with(0).rough_seconds(rows, features)

    def rough_bytes(self, rows: int, features: int) -> float:
        return (12.0 if self.classifier is None else 10.0) * rows * features

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        if self.classifier is not None:
            return self._search_with(job.seed).select(training, self._targets(job), job, stages)
        n_sets = self._bagged_sets(len(job.classes))
        return BaggedSearch(self.ranker, n_sets, self.max_features, self.cv).select(
            training, job, stages
        )

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        if self.classifier is None:
            return assemble(training, selection, self.class_weight == "balanced", seed)
        return super().build(training, selection, seed, rows)

    def held_out_opinions(
        self, training: Training, selection: Any, ensemble: Ensemble
    ) -> Opinions | None:
        return out_of_bag(training, selection.bags, ensemble) if self.classifier is None else None

    def preparation(self) -> Preparation:
        if self.classifier is None or self.scaling == "normal":
            return Preparation(normal=True)
        return Preparation(gaps=PUBLISHED_GAPS)

    def _bagged_sets(self, classes: int) -> int:
        return self.n_sets or (_BAGGED_SETS if classes <= _MANY_SPECIES else _BAGGED_SETS // 2)

    def _targets(self, job: Job) -> list[int]:
        return list(range(len(job.classes)))

    def _search_with(self, seed: int) -> PublishedSearch:
        return PublishedSearch(
            members_of(self, seed),
            n_sets=self.n_sets or _PUBLISHED_SETS,
            balanced=self.class_weight == "balanced",
            **{
                name: getattr(self, name)
                for name in ("ranker", "max_features", "cv", *_SEARCH_PARAMS)
            },
        )


class SingleSetClassifier(DIE1VAClassifier):
    """The thesis's search on the multi-class problem: one feature set for all species."""

    @classmethod
    def published(cls, **params: Any) -> Self:
        return super().published(**{"n_sets": 1, **params})

    def check(self) -> None:
        single_member(self)
        super().check()

    def _targets(self, job: Job) -> list[int]:
        return [ALL_SPECIES]


class HFSClassifier(SingleSetClassifier):
    """HFS alone, in the top `block_size` features of the ranking, without pruning or refining."""

    def _search_with(self, seed: int) -> PublishedSearch:
        return replace(super()._search_with(seed), n_sets=1, n_blocks=1, refines=False)
