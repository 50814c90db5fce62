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
    """Tell each species from the rest by the votes of small feature sets.

    A *voter* is a small classifier that says whether a tree is of its species. A filter ranks
    the features for it, and a search then picks a few. By default each voter searches its own
    trees and its own pool of features, and the trees that it left out weigh and calibrate the
    vote. If the features have names, those are used to prefer good families and reliable features.

    Naming a `classifier` runs the search of the thesis (Hartikainen 2020) instead, and `published`
    gives the thesis's method exactly. The parameters from `scaling` on, but for `cv` and
    `random_state`, belong to that search: changing one without naming a `classifier` only warns.

    It takes raw features, gaps included, and fills and scales them itself.

    Parameters
    ----------
    n_sets : int or None, default=None
        Voters for each species. None means 60, or 30 beyond ten species, or 3 if a `classifier` is
        named. The time of a fit grows with it.
    max_features : int, default=20
        The most features that one voter reads.
    ranker : str, default="fisher"
        The filter that ranks the features before the search: any that `FilterSelector` takes.
    classifier : str, scikit-learn classifier or None, default=None
        None for the default method. Otherwise the voters' classifier in the thesis's search: "knn"
        (nearest neighbours), "svm" (a linear support vector machine), "lda" (a linear
        discriminant), names joined as in "knn+svm", which the voters take in turn, or any
        scikit-learn classifier or its class name, which is much slower.
    class_weight : "balanced", dict or None, default=None
        None suits a forest like the training trees. "balanced" counts all species equally, so rare
        ones are named more often. A dict such as ``{"oak": 2}`` multiplies those species'
        probabilities.
    scaling : {"normal", "unit"}, default="normal"
        "normal" maps each feature to a standard normal distribution, which tames long tails.
        "unit" scales it to [0, 1] and drops features with over 10% of gaps, as the thesis does.
    n_blocks : int, default=5
        How many blocks are cut from the top of the ranking. Each gives one seed set, from which a
        voter can start, so there must be at least as many as voters with one classifier.
    block_size : int, default=30
        Features in a block.
    n_leaders : int, default=3
        How many of a block's best sets are united with the others, in each round of its search.
    min_gain : float, default=0.01
        The fall in error that one more feature must bring. 0.01 is one percentage point.
    n_candidates : int, default=3
        How many improving features are sought before the best of them is added.
    patience : int, default=1000
        How many features in a row may fail to improve a set before the search gives up.
    cv : int, default=10
        The most inner folds, which are dealt from the training trees. The thesis's search measures
        a set's error in them, and each default voter leaves one of them out.
    n_neighbors : int, default=1
        For "knn", how many of the nearest trees decide.
    metric : {"euclidean", "manhattan"}, default="euclidean"
        For "knn", the distance between trees.
    C : float, default=1.0
        For "svm", the penalty on errors. A larger one follows the training trees more closely.
    classifier_params : dict or None, default=None
        Parameters for a scikit-learn `classifier` that is given by its class name.
    random_state : int, RandomState or None, default=0
        The seed of the inner folds and all other draws. None takes a new one at each fit.

    Attributes
    ----------
    classes_ : ndarray
        The species, sorted. The columns of `predict_proba` follow this order.
    feature_sets_ : dict
        For each species, a list with the features of each of its voters. Features go by name if
        the columns had names, and by position if not.
    used_features_ : list
        The features that prediction reads.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of what tells the training trees' species apart.
    dropped_features_ : dict
        How many features preparation left out, by reason.
    n_features_in_ : int
        The number of columns given to `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    See Also
    --------
    CompactClassifier : Reads only a few features.
    evaluate : Measures the accuracy on held-out trees.

    Examples
    --------
    Fit on 60 simulated trees, and name 30 others.

    >>> from die1va_dask import DIE1VAClassifier, extract_features
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> write_forest(simulate_forest(90, n_species=2, cylinders=200), "plot")
    >>> store = extract_features("plot/qsms", "plot/labels.csv", families=["classic", "attribute"])
    >>> known, new = store.isel(sample=slice(60)), store.isel(sample=slice(60, None))
    >>> model = DIE1VAClassifier().fit(known)
    >>> model.classes_.tolist()
    ['simulated-conical', 'simulated-spreading']
    >>> len(model.feature_sets_["simulated-conical"])
    60
    >>> model.predict_proba(new).shape
    (30, 2)
    >>> right = model.predict(new) == new["species"].values
    >>> print(right.mean() > 0.8)
    True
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
        """Make the method of Hartikainen (2020), with any parameters changed.

        It has 3 voters for each species, each a nearest-neighbour classifier on features that are
        scaled to [0, 1]. The most votes win, and its probabilities are not calibrated.

        Parameters
        ----------
        **params
            Any parameters of `DIE1VAClassifier`, in place of the published values.

        Returns
        -------
        DIE1VAClassifier
            Not yet fitted.

        Examples
        --------
        >>> from die1va_dask import DIE1VAClassifier
        >>> model = DIE1VAClassifier.published(ranker="chi2")
        >>> model.classifier, model.n_sets, model.scaling, model.ranker
        ('knn', 3, 'unit', 'chi2')
        """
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
