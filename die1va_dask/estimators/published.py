"""The thesis's search for each species, or for all at once: rank, seed, merge and refine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from die1va_dask.estimators.choices import Choice, Selection
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.searching import Job, PendingSearch, Target, top_features
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.ranking import Ranker, RankerName
from die1va_dask.scoring.scorer import Member
from die1va_dask.search.hfs import cut_blocks, seed_set
from die1va_dask.search.refining import Refinement, voter_set
from die1va_dask.search.trail import Found, Scored, Search, Trail


@dataclass(frozen=True)
class PublishedSearch:
    members: Sequence[Member]
    ranker: RankerName
    n_sets: int
    n_blocks: int
    block_size: int
    n_leaders: int
    min_gain: float
    n_candidates: int
    patience: int
    max_features: int
    balanced: bool
    cv: int
    refines: bool = True

    def rough_seconds(self, rows: int, features: int) -> float:
        """For one species. A ranking's scan is far cheaper per candidate than a subset alone."""
        member_seconds = sum(member.rough_seconds(rows, self.cv) for member in self.members)
        scans = sum(
            member.rough_seconds(rows, self.cv) / member.scan_gain for member in self.members
        )
        seeding = (
            self.n_blocks * 1.5 * self.n_leaders * min(self.block_size, features) * member_seconds
        )
        scanned = self.refines * self.n_sets * min(self.patience, features) / len(self.members)
        return seeding + scanned * scans + 3e-9 * self.n_sets * rows * features + 0.005

    def select(self, training: Lazy, species: list[int], job: Job, stages: Stages) -> Lazy:
        """Voters take the members in turn, and each member finds its own seeds."""
        rankings, targets = {}, []
        for each in species:
            seed = child_seed(job.seed, each + 1)
            ranker, top = Ranker(self.ranker, seed), self.n_blocks * self.block_size
            rankings[each] = stages.add("rank", top_features, training, ranker, each, top)
            members = self.members[: self.n_sets]
            targets += [Target(member, each, self.balanced, self.cv, seed) for member in members]

        seeding = [
            PendingSearch(target, self._seed_set, (block, rankings[target.species]))
            for target in targets
            for block in range(self.n_blocks)
        ]
        seeds = stages.add_searches("seed", training, job, seeding)
        if not self.refines:
            return stages.add("gather", _gather, targets, *seeds)

        refining, kinds = [], len(targets) // len(species)
        for first in range(0, len(targets), kinds):
            for voter in range(self.n_sets):
                place, kind = divmod(voter, kinds)
                target, own = targets[first + kind], (first + kind) * self.n_blocks
                stops = self.min_gain, self.n_candidates, self.patience, self.max_features
                settings = Refinement(*stops, stages.look_ahead(target.member))
                inputs = (
                    place,
                    settings,
                    rankings[target.species],
                    *seeds[own : own + self.n_blocks],
                )
                refining.append(PendingSearch(target, _voter_set, inputs))
        voters = stages.add_searches("refine", training, job, refining)
        return stages.add("gather", _gather, [each.target for each in refining], *voters, *seeds)

    def _seed_set(self, block: int, ranking: list[int]) -> Search[Found]:
        blocks = cut_blocks(ranking, self.n_blocks, self.block_size)
        if block >= len(blocks):
            return _nothing()
        return seed_set(blocks[block], self.n_leaders, self.max_features, self.refines)


def _voter_set(
    place: int, settings: Refinement, ranking: list[int], *seeds: Found
) -> Search[Found]:
    """The search of the voter that starts from the seed at `place`, counted from the best."""
    best_first = sorted(
        (each.best for each in seeds if each.best.features),
        key=lambda best: (round(best.loss, 10), len(best.features)),
    )
    if place >= len(best_first):
        return _nothing()
    return voter_set(best_first[place:], ranking, settings)


def _nothing() -> Search[Found]:
    """The graph is made before the features are counted, and they may be fewer than the blocks."""
    yield from ()
    return Found(Scored((), math.nan), Trail())


def _gather(targets: list[Target], *found: Found) -> Selection:
    """The first of `found` are the targets' voters. The rest count only for their candidates."""
    choices = [
        Choice(target.species, *each.best, target.member)
        for target, each in zip(targets, found, strict=False)
        if each.best.features
    ]
    return Selection(choices, sum(each.trail.candidates for each in found))
