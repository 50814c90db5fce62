"""The thesis's search for one species, or for all at once: rank, seed, merge and refine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from die1va_dask.estimators.base import Job
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.solving import Target, announce, search_call, top_features
from die1va_dask.filters.ranking import Ranker, RankerName
from die1va_dask.models.ensemble import Choice, Selection
from die1va_dask.runtime.plan import Call, Plan
from die1va_dask.scoring.scorer import Member
from die1va_dask.search.hfs import cut_blocks, seed_set
from die1va_dask.search.refining import Refinement, voter_set
from die1va_dask.search.trail import Found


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

    def plan(self, training: Any, species: int, job: Job) -> Plan[Selection]:
        """Voters take the members in turn, and each member finds its own seeds."""
        seed = child_seed(job.seed, species + 1)
        args = (training, Ranker(self.ranker, seed), species, self.n_blocks * self.block_size)
        [ranking] = yield [Call("rank", top_features, args, memo=f"rank {species}")]
        targets = [
            Target(member, species, self.balanced, self.cv, seed)
            for member in self.members[: self.n_sets]
        ]
        blocks = cut_blocks(ranking, self.n_blocks, self.block_size)
        limits = self.n_leaders, self.max_features, self.refines
        starts = [partial(seed_set, block, *limits) for block in blocks]
        found = yield from _searches(
            "seed", training, [(t, s) for t in targets for s in starts], job
        )
        candidates = sum(each.trail.candidates for each in found)
        seeds = [
            sorted(
                (each.best for each in found[start : start + len(blocks)]),
                key=lambda best: (round(best.loss, 10), len(best.features)),
            )
            for start in range(0, len(found), len(blocks))
        ]
        if not self.refines:
            return Selection([Choice(species, *seeds[0][0], self.members[0])], candidates)
        searches = []
        for voter in range(min(self.n_sets, len(blocks) * len(targets))):
            place, kind = divmod(voter, len(targets))
            stops = self.min_gain, self.n_candidates, self.patience, self.max_features
            settings = Refinement(*stops, targets[kind].look_ahead(job.split))
            searches.append(
                (targets[kind], partial(voter_set, seeds[kind][place:], ranking, settings))
            )
        found = yield from _searches("refine", training, searches, job)
        choices = [
            Choice(species, *each.best, target.member)
            for each, (target, _) in zip(found, searches, strict=True)
        ]
        return Selection(choices, candidates + sum(each.trail.candidates for each in found))


def _searches(
    stage: str, training: Any, searches: list[tuple[Target, Any]], job: Job
) -> Plan[list[Found]]:
    species = searches[0][0].species
    results = yield [
        search_call(stage, f"{stage} {species} {place}", training, target, start, job.split)
        for place, (target, start) in enumerate(searches)
    ]
    return [announce(stage, species, Found.from_plain(result), job.classes) for result in results]
