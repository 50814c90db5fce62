"""Backward elimination by a random forest's contribution rates (Shimazaki 2013)."""

from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from die1va_dask.estimators.params import ClassWeight, Count, Folds, Seed, Share
from die1va_dask.estimators.searching import Job, Target
from die1va_dask.estimators.selectors import StagedSelector
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.forest import contribution_rates
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.scoring.foreign import Foreign
from die1va_dask.search.trail import TIE, Found, Scored, Trail

_ONE_AT_A_TIME = 100


class ForestContributionSelector(StagedSelector):
    """Remove the features that a random forest uses least, while its error stays low.

    A feature's *contribution* is the share of the samples at a tree's splits that meet a split on
    it, averaged over the forest (Shimazaki 2013). The lowest contributor goes at each step. It
    grows several forests for a step, so it is slow on many features. Fill the columns' gaps first.

    Parameters
    ----------
    rerank : bool, default=True
        Whether a new forest ranks the features after each removal. If not, they are ranked once.
    max_error_ratio : float, default=1.1
        Stop before the cross-validated error passes this multiple of that of all features.
    cv : int, default=3
        The number of folds in which the error is measured.
    n_estimators : int, default=100
        Decision trees in each forest.
    max_depth : int or None, default=None
        Their greatest depth. None sets no limit.
    step : float, default=0.25
        While more than 100 features are left, this share of the excess goes at once.
    class_weight : "balanced" or None, default=None
        "balanced" counts all classes equally, however few rows they have.
    random_state : int, RandomState or None, default=0
        The seed of the forests and the folds.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the columns that are left.
    contributions_ : ndarray of shape (n_features_in_,)
        Each column's contribution to the first forest, in percent.
    history_ : DataFrame
        ``n_features`` and the error, ``loss``, at the start and after each removal.

    Examples
    --------
    Only ``c`` tells the classes.

    >>> import numpy as np
    >>> import pandas as pd
    >>> from die1va_dask import ForestContributionSelector
    >>> y = np.repeat([0, 1], 30)
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd"))
    >>> X["c"] += 20 * y
    >>> selector = ForestContributionSelector(n_estimators=20).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['c']
    >>> selector.history_["n_features"].tolist()
    [4, 3, 2, 1]
    """

    def __init__(
        self,
        rerank: bool = True,
        *,
        max_error_ratio: Annotated[float, Field(ge=1)] = 1.1,
        cv: Folds = 3,
        n_estimators: Count = 100,
        max_depth: Count | None = None,
        step: Share = 0.25,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
    ) -> None:
        self.rerank = rerank
        self.max_error_ratio = max_error_ratio
        self.cv = cv
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.step = step
        self.class_weight = class_weight
        self.random_state = random_state

    def member(self, seed: int) -> Foreign:
        from sklearn.ensemble import RandomForestClassifier

        return Foreign(
            RandomForestClassifier(self.n_estimators, max_depth=self.max_depth, random_state=seed)
        )

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        steps = 20 + min(features, _ONE_AT_A_TIME) / 2
        return steps * self.member(0).rough_seconds(rows, self.cv + self.rerank)

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Run the elimination.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            A row of features for each sample, without gaps.
        y : array-like of shape (n_samples,), default=None
            The classes. A store brings its own. Rows with None, NaN or "" are left out.
        groups : array-like of shape (n_samples,), default=None
            Rows with one value share a fold, as the models of one tree must.

        Returns
        -------
        self
            The fitted selector.

        Raises
        ------
        InputError
            If a parameter is invalid, there are fewer than two classes, or a class lies within
            one group.
        """
        found, contributions = self._run(*self._training(X, y, groups))
        self.contributions_ = np.array(contributions)
        sizes = [(len(move.features), move.loss) for move in found.trail.moves]
        self.history_ = pd.DataFrame(sizes, columns=["n_features", "loss"])
        return self

    def found(self, result: Any) -> Found:
        return result[0]

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        """Each removal waits for the one before, so there is nothing to spread over workers."""
        return stages.add("refine", self._eliminate, training, job)

    def _eliminate(self, training: Training, job: Job) -> tuple[Found, np.ndarray]:
        """What is left, and every feature's contribution to the first forest."""
        balanced, member = self.class_weight == "balanced", self.member(job.seed)
        scorer = Target(member, ALL_SPECIES, balanced, self.cv, job.seed, True).scorer(training)

        def contributions(features: tuple[int, ...]) -> np.ndarray:
            rule = member.lazy_rule(training.matrix.take(features), training.labels, balanced)
            return contribution_rates(rule.fitted)

        features = tuple(range(len(training.matrix)))
        rates = first = contributions(features)
        [loss] = scorer.losses([features]).tolist()
        trail, ceiling = Trail(candidates=1), self.max_error_ratio * loss + TIE
        current = trail.note("start", None, Scored(features, loss))
        while len(features) > 1:
            count = max(1, int(self.step * (len(features) - _ONE_AT_A_TIME)))
            kept = np.sort(np.argsort(-rates, kind="stable")[:-count])
            features = tuple(features[place] for place in kept)
            [loss] = scorer.losses([features]).tolist()
            trail.candidates += 1
            if loss > ceiling:
                break
            current = trail.note("remove", None, Scored(features, loss))
            rates = contributions(features) if self.rerank else rates[kept]
        return job.announce("refine", ALL_SPECIES, Found(current, trail)), first
