"""How well the codes of test windows find their picture among all test pictures."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import stdtrit

from eeg2img_jax.data.design import Indices, pair_ids
from eeg2img_jax.data.pairs import pictures_of
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split_pictures import blocks_of
from eeg2img_jax.evaluate.intervals import accuracy
from eeg2img_jax.evaluate.pair_results import BothRates, Identification, Rate, Rates
from eeg2img_jax.metrics.retrieval import pool_repeats, retrieval_ranks, two_way

Codes = Float[np.ndarray, "queries code"]
Places = Int[np.ndarray, " queries"]  # into `Task.tested`

_LEAST_BLOCKS = 8  # fewer give no useful interval


@dataclass(frozen=True)
class Task:
    """Some windows, each to be matched with one of their pictures."""

    windows: Windows
    tested: Indices
    embeddings: Float[np.ndarray, "pictures code"]

    @cached_property
    def candidates(self) -> Int[np.ndarray, " candidates"]:
        return np.unique(pictures_of(self.windows)[self.tested])

    @cached_property
    def truth(self) -> Int[np.ndarray, " tested"]:
        return np.searchsorted(self.candidates, pictures_of(self.windows)[self.tested])

    @cached_property
    def sitting(self) -> Int[np.ndarray, " tested"]:
        """The same number for all of one person's repeats of one picture."""
        return np.unique(pair_ids(self.windows.person[self.tested], self.truth), return_inverse=True)[1]

    @cached_property
    def blocks(self) -> Int[np.ndarray, " candidates"]:
        """Numbered from 0. Pictures in one block share the EEG's drift."""
        return np.unique(blocks_of(self.windows)[self.candidates], return_inverse=True)[1]

    @property
    def has_few_blocks(self) -> bool:
        return self.blocks.max() + 1 < min(_LEAST_BLOCKS, len(self.candidates))

    @cached_property
    def _unit(self) -> Int[np.ndarray, " tested"]:
        """The queries of one picture, or of one block, are not independent."""
        return self.truth if self.has_few_blocks else self.blocks[self.truth]

    @cached_property
    def _by_unit(self) -> Windows:
        """The windows, with each unit as one trial."""
        unit = np.zeros(len(self.windows), int)
        unit[self.tested] = self._unit
        same = np.zeros_like(unit)
        return replace(self.windows, trial=unit, person=same, recording=same, label=same - 1)

    def hit_rate(self, hits: Bool[np.ndarray, " queries"], places: Places) -> Rate:
        found = accuracy(hits, self._by_unit, self.tested[places])
        return Rate(found.value, found.interval)

    def two_way_rate(self, beaten: Float[np.ndarray, " queries"], places: Places) -> Rate:
        """Student's interval over the units. A binomial one would be √3 too wide for such shares."""
        mean, unit = float(beaten.mean()), np.unique(self._unit[places], return_inverse=True)[1]
        if (units := int(unit.max()) + 1) < 2:
            return Rate(mean, (0.0, 1.0))
        spread = np.square(np.bincount(unit, beaten - mean)).sum() / len(beaten) ** 2 * units / (units - 1)
        # One more unit is imagined, ranked at random: a few that happen to agree prove little.
        half = float(stdtrit(units - 1, 0.975) * np.sqrt(spread + 1 / (12 * units**2)))
        return Rate(mean, (max(mean - half, 0.0), min(mean + half, 1.0)))

    def ranks(self, codes: Codes, places: Places) -> Int[np.ndarray, " queries"]:
        return retrieval_ranks(codes, self.embeddings[self.candidates], self.truth[places])

    def rates(self, ranks: Int[np.ndarray, " queries"], places: Places) -> Rates:
        top1, top5 = (self.hit_rate(ranks <= k, places) for k in (1, 5))
        beaten = self.two_way_rate(two_way(ranks, len(self.candidates)), places)
        return Rates(queries=len(ranks), top1=top1, top5=top5, two_way=beaten)


def _by_repeats(task: Task, codes: Codes, seed: int) -> dict[str, Rates]:
    """Random groups of 1, 2, 4 and so on, up to as many repeats as most pictures have. None share a trial."""
    sizes = np.bincount(task.sitting)
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), task.sitting))
    sitting, usual = task.sitting[order], int(np.median(sizes))
    repeat = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[sitting]
    result = {}
    for count in sorted({2**power for power in range(usual.bit_length())} | {usual}):
        used = repeat < sizes[sitting] // count * count
        pooled, first = pool_repeats(codes[order[used]], pair_ids(sitting[used], repeat[used] // count))
        result[str(count)] = task.rates(task.ranks(pooled, order[used][first]), order[used][first])
    return result


def _beats_chance(task: Task, codes: Codes, overall: Rates) -> bool:
    """A few blocks may drift the right way by luck. Pictures must then be told apart within a block."""
    if not task.has_few_blocks:
        return overall.two_way.interval[0] > 0.5
    beaten = np.full(len(codes), 0.5)
    for block in np.flatnonzero(np.bincount(task.blocks) > 1):
        own, asked = np.flatnonzero(task.blocks == block), task.blocks[task.truth] == block
        truth = np.searchsorted(own, task.truth[asked])
        beaten[asked] = two_way(
            retrieval_ranks(codes[asked], task.embeddings[task.candidates[own]], truth), len(own)
        )
    return task.two_way_rate(beaten, np.arange(len(codes))).interval[0] > 0.5


def identify(task: Task, codes: Codes, seed: int) -> Identification:
    """`codes` has a row for each of `task.tested`."""
    everything, (pooled, first) = np.arange(len(codes)), pool_repeats(codes, task.sitting)
    ranked = (task.ranks(codes, everything), everything), (task.ranks(pooled, first), first)
    person = task.windows.person[task.tested]

    def rates_of(chosen: np.ndarray) -> BothRates:
        single, together = (task.rates(ranks[chosen[at]], at[chosen[at]]) for ranks, at in ranked)
        return BothRates(**vars(single), **{f"{name}_pooled": rate for name, rate in vars(together).items()})

    overall = rates_of(person >= 0)
    return Identification(
        **vars(overall),
        above_chance=_beats_chance(task, codes, overall),
        by_person={task.windows.people[index]: rates_of(person == index) for index in np.unique(person)},
        by_repeats=_by_repeats(task, codes, seed),
    )
