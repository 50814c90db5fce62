"""DIE1VA: small feature sets for each species, chosen by filter and wrapper, that vote."""

from typing import Any, Literal, Self

from die1va_dask.errors import InputError
from die1va_dask.estimators.base import Job, PlannedClassifier
from die1va_dask.estimators.ensemble import Selection
from die1va_dask.estimators.members import members_of
from die1va_dask.estimators.params import ClassWeight, Count, Folds, Metric, Positive, Seed, Share
from die1va_dask.estimators.published import PublishedSearch
from die1va_dask.estimators.solving import ALL_SPECIES
from die1va_dask.filters.ranking import RankerName
from die1va_dask.runtime.plan import Call, Plan


class DIE1VAClassifier(PlannedClassifier):
    def __init__(
        self,
        *,
        search: Literal["auto", "bagged", "published"] = "auto",
        n_sets: Count | None = None,
        max_features: Count = 20,
        ranker: RankerName = "fisher",
        classifier: Any = None,
        class_weight: ClassWeight = None,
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
        self.search = search
        self.n_sets = n_sets
        self.max_features = max_features
        self.ranker = ranker
        self.classifier = classifier
        self.class_weight = class_weight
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
        return cls(**{"search": "published", "n_sets": 3, "classifier": "knn", **params})

    def select(self, training: Any, job: Job) -> Plan[Selection]:
        s = PublishedSearch(
            members_of(self, job.seed),
            self.ranker,
            self.n_sets,
            self.n_blocks,
            self.block_size,
            self.n_leaders,
            self.min_gain,
            self.n_candidates,
            self.patience,
            self.max_features,
            self.class_weight == "balanced",
            self.cv,
        )
        found = yield [
            Call("fit", s.plan, (training, c, job), expand=True) for c in range(len(job.classes))
        ]
        return Selection([c for f in found for c in f.choices], sum(f.candidates for f in found))
