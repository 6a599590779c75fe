"""Finds the nights on which the figures of one check changed.

Each stretch of nights is compared with the rest, on sums over their runs. Sums do not care why a night stopped, where a
mean of nightly figures would. The evidence is a log likelihood ratio, which by Chernoff's bound passes log(2 / risk)
with about that risk at most; the risk is divided over all comparisons.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from ..values import Array

# A night whose evidence is within this of the best one's could be the right one too.
_PLAUSIBLE = 6


class Nights(NamedTuple):
    """The figures of one check: a row for each night, and a column for each figure.

    A figure is a mean over `runs`, which are 0 where it is missing. It `is_share`, or has the `variance` of one run. A
    difference under `least` is rounding.
    """

    seed: Array
    runs: Array
    mean: Array
    variance: Array
    is_share: Array
    least: Array

    def between(self, start: int, stop: int) -> Nights:
        rows = slice(start, stop)
        return Nights(self.seed[rows], self.runs[rows], self.mean[rows], self.variance[rows], self.is_share, self.least)


class Cut(NamedTuple):
    """The first night after a change, the range of nights that it could be, and which figures show it."""

    night: int
    earliest: int
    latest: int
    figures: list[int]


def comparisons(nights: Nights) -> int:
    """Count the ways in which steady nights could raise an alarm."""
    count = len(nights.seed)
    return (len(_stretches(count)[0]) + count) * len(nights.is_share)


def once_per_seed(nights: Nights, start: int, stop: int) -> Array:
    """Choose the longest night of each seed, since the others repeat its first runs. Of equal ones, the first."""
    rows = np.arange(start, stop)
    longest_first = rows[np.argsort(-nights.runs[rows].max(axis=1), kind="stable")]
    return np.sort(longest_first[np.unique(nights.seed[longest_first], return_index=True)[1]])


def find_cuts(nights: Nights, all_comparisons: int, risk: float) -> list[Cut]:
    """Find the changes. Steady nights give one with at most that `risk`, over all the comparisons of a history."""
    return _Search(nights, math.log(2 * max(all_comparisons, 1) / risk), risk).cuts()


def _stretches(count: int) -> tuple[Array, Array]:
    """List the stretches to compare with the rest: all that begin at the start, and overlapping ones of each size."""
    starts, stops = [np.zeros(max(count - 1, 0), dtype=int)], [np.arange(1, count)]
    for length in (2**power for power in range(count.bit_length())):
        starts.append(np.arange(1, count - length, max(length // 2, 1)))
        stops.append(starts[-1] + length)
    return np.concatenate(starts), np.concatenate(stops)


class _Search:
    def __init__(self, nights: Nights, threshold: float, risk: float) -> None:
        self._nights, self._threshold = nights, threshold
        # Once a change is certain, less is needed to say which figures show it.
        self._to_show = min(math.log(2 * nights.mean.shape[1] / risk), threshold)
        self._usual = np.where(nights.is_share, 0, np.ma.median(np.ma.array(nights.mean, mask=nights.runs == 0), 0))
        centred = np.where(nights.runs > 0, nights.mean - self._usual, 0)
        with np.errstate(all="ignore"):
            self._sums = np.nan_to_num(
                nights.runs * np.stack([np.ones_like(centred), centred, nights.variance + centred**2])
            )

    def cuts(self) -> list[Cut]:
        seeds, repeats = self._nights.seed, self._between_repeats()
        edges = [0, *repeats, len(seeds)]
        edges = sorted({*edges, *(cut for start, stop in pairwise(edges) for cut in self._within(start, stop))})
        while len(edges) > 2:
            strengths = [self._across(*three).max() for three in zip(edges, edges[1:], edges[2:], strict=False)]
            if min(strengths) >= self._threshold:
                break
            del edges[1 + int(np.argmin(strengths))]
        cuts = []
        for place in range(1, len(edges) - 1):
            start, night, stop = edges[place - 1 : place + 2]
            is_sure = night in repeats and seeds[night - 1] == seeds[night]
            night, earliest, latest = (night,) * 3 if is_sure else self._dated(start, night, stop)
            cuts.append(Cut(night, earliest, latest, np.flatnonzero(self._shows(start, night, stop)).tolist()))
            edges[place] = night
        return cuts

    def _between_repeats(self) -> list[int]:
        """Find the nights that differ from the longest one so far on the same seed, which would else stand for them."""
        cuts, longest, runs = [], dict[int, int](), self._nights.runs.max(axis=1)
        for night, seed in enumerate(self._nights.seed.tolist()):
            if (other := longest.get(seed)) is not None:
                is_repeat = np.array_equal(self._sums[:, other], self._sums[:, night])
                if (
                    not is_repeat
                    and self._evidence(self._sums[:, other], self._sums[:, night]).max() >= self._threshold
                ):
                    cuts.append(night)
                    longest.clear()
            if seed not in longest or runs[night] > runs[longest[seed]]:
                longest[seed] = night
        return cuts

    def _within(self, start: int, stop: int) -> list[int]:
        if len(rows := once_per_seed(self._nights, start, stop)) < 2:
            return []
        starts, stops = _stretches(len(rows))
        evidence = self._of_stretches(rows, starts, stops).max(axis=1)
        if evidence[best := int(evidence.argmax())] < self._threshold:
            return []
        found = [int(rows[end]) for end in (starts[best], stops[best]) if end]
        return found + [cut for low, high in pairwise([start, *found, stop]) for cut in self._within(low, high)]

    def _dated(self, start: int, night: int, stop: int) -> tuple[int, int, int]:
        """Move a cut to where the figures that show it agree best, and find how early and how late it could be."""
        figures = self._shows(start, night, stop)
        rows = np.concatenate([once_per_seed(self._nights, start, night), once_per_seed(self._nights, night, stop)])
        stops = np.arange(1, len(rows))
        # Not the sum: the figures of one fit go together, and would count the same evidence several times.
        evidence = self._of_stretches(rows, 0 * stops, stops)[:, figures]
        shortfall = (evidence.max(axis=0) - evidence).max(axis=1, initial=0)
        best, plausible = int(shortfall.argmin()), np.flatnonzero(shortfall <= shortfall.min() + _PLAUSIBLE)
        if not rows[best] < night <= rows[best + 1]:
            night = int(rows[best + 1])
        return night, int(rows[plausible[0]]) + 1, int(rows[plausible[-1] + 1])

    def _shows(self, start: int, night: int, stop: int) -> Array:
        return self._across(start, night, stop) >= self._to_show

    def _across(self, start: int, night: int, stop: int) -> Array:
        sides = (
            self._sums[:, once_per_seed(self._nights, *ends)].sum(axis=1) for ends in ((start, night), (night, stop))
        )
        return self._evidence(*sides)

    def _of_stretches(self, rows: Array, starts: Array, stops: Array) -> Array:
        running = np.cumsum(np.insert(self._sums[:, rows], 0, 0, axis=1), axis=1)
        inside = running[:, stops] - running[:, starts]
        return self._evidence(inside, running[:, -1:] - inside)

    def _evidence(self, one: Array, other: Array) -> Array:
        """Weigh the difference between two sets of sums: of the runs, their values and their squares."""
        both, shares = one + other, self._nights.is_share
        with np.errstate(all="ignore"):
            means = [sums[1] / sums[0] for sums in (one, other, both)]
            own, others, joint = (
                sums[2] / sums[0] - mean**2 for sums, mean in zip((one, other, both), means, strict=True)
            )
            # The larger of two variances, so that neither having a few outliers nor lacking them looks like a change.
            variance = np.maximum(own, joint) / one[0] + np.maximum(others, joint) / other[0]
            evidence = (means[0] - means[1]) ** 2 / variance / 2
            evidence[..., shares] = sum(
                sums[0][..., shares] * _divergence(mean[..., shares], means[2][..., shares])
                for sums, mean in zip((one, other), means, strict=False)
            )
            counts = (one[0] >= 1) & (other[0] >= 1) & (np.abs(means[0] - means[1]) > self._nights.least)
        return np.where(counts & np.isfinite(evidence), evidence, 0.0)


def _divergence(share: Array, reference: Array) -> Array:
    share = np.clip(share, 0, 1)
    return np.asarray(special.rel_entr(share, reference) + special.rel_entr(1 - share, 1 - reference))
