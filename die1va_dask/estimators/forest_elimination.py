"""Backward elimination by a random forest's contribution rates (Shimazaki 2013)."""

from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from die1va_dask.estimators.base import Job
from die1va_dask.estimators.params import ClassWeight, Count, Folds, Seed, Share
from die1va_dask.estimators.selectors import PlannedSelector
from die1va_dask.estimators.solving import Target, announce, score_call
from die1va_dask.filters.forest import contribution_rates
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.runtime.plan import Call, Plan
from die1va_dask.scoring.foreign import Foreign
from die1va_dask.search.trail import TIE, Found, Score, Scored, Trail

_ONE_AT_A_TIME = 100


class ForestContributionSelector(PlannedSelector):
    """Remove the lowest contributor until the error would pass `max_error_ratio` times the first.

    With `rerank`, a new forest is grown after each removal; otherwise features are ranked once.
    While more than 100 features are left, the share `step` of the excess goes at once.

    Fitted: `selected_`, `contributions_` (percent, from the first forest) and `history_`.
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

    def is_costly(self) -> bool:
        return True

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        steps = 20 + min(features, _ONE_AT_A_TIME) / 2
        return steps * self.member(0).rough_seconds(rows, self.cv + self.rerank)

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Rows with one `groups` value share a fold."""
        found, contributions = self._run(*self._training(X, y, groups))
        self.contributions_ = np.array(contributions)
        sizes = [(len(move.features), move.loss) for move in found.trail.moves]
        self.history_ = pd.DataFrame(sizes, columns=["n_features", "loss"])
        return self

    def found(self, result: Any) -> Found:
        return result[0]

    def select(self, training: Any, job: Job) -> Plan[Any]:
        balanced = self.class_weight == "balanced"
        target = Target(self.member(job.seed), ALL_SPECIES, balanced, self.cv, job.seed, True)

        def ranking(features: tuple[int, ...] | None) -> Call:
            args = (training, target, features)
            return Call("rank", _contributions, args, memo=f"rank {len(features or ())}")

        [first] = yield [ranking(None)]
        features, rates = tuple(range(len(first))), np.array(first)
        [[loss]] = yield [score_call("forest", training, target, Score([features]))]
        trail, ceiling = Trail(candidates=1), self.max_error_ratio * loss + TIE
        current = trail.note("start", None, Scored(features, loss))
        while len(features) > 1:
            count = max(1, int(self.step * (len(features) - _ONE_AT_A_TIME)))
            kept = np.sort(np.argsort(-rates, kind="stable")[:-count])
            features = tuple(features[place] for place in kept)
            scoring = score_call("forest", training, target, Score([features]))
            [loss], *reranked = yield [scoring, ranking(features)] if self.rerank else [scoring]
            trail.candidates += 1
            if loss > ceiling:
                break
            current = trail.note("remove", None, Scored(features, loss))
            rates = np.array(reranked[0]) if reranked else rates[kept]
        return announce("refine", ALL_SPECIES, Found(current, trail), job.classes), first


def _contributions(
    training: Training, target: Target, features: tuple[int, ...] | None
) -> list[float]:
    values = training.matrix.take(features or range(len(training.matrix)))
    rule: Any = target.member.fit(values, training.labels, target.balanced)
    return contribution_rates(rule.fitted).tolist()
